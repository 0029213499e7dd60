package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
	"github.com/spoorcdc/spoor/connect/tokens"
)

const credentialsTimeout = 10 * time.Second

var (
	// The container's and the instance's endpoints are local, and no proxy reaches them.
	localClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	stsClient   = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
)

// A region becomes part of a host's name, which gets the worker's credentials.
var regionName = lazy.Regexp(`^[a-z0-9-]*$`)

func newIAM(o options) (sasl.Mechanism, error) {
	if !regionName().MatchString(o["awsStsRegion"]) {
		return nil, fmt.Errorf("the awsStsRegion of %s is not a region such as eu-west-1", jaasConfig.Name())
	}
	return aws.ManagedStreamingIAM(tokens.Cached(func(ctx context.Context) (aws.Auth, time.Time, error) {
		ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
		defer cancel()
		keys, err := ownKeys(ctx, o)
		if role := o["awsRoleArn"]; err == nil && role != "" {
			keys, err = retrieve(ctx, "the role "+role, &credentials.STSAssumeRole{
				Client: stsClient, STSEndpoint: stsEndpoint(o),
				Options: credentials.STSAssumeRoleOptions{
					AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, Location: cmp.Or(stsRegion(o), "us-east-1"),
					RoleARN: role, RoleSessionName: cmp.Or(o["awsRoleSessionName"], "aws-msk-iam-auth"), ExternalID: o["awsRoleExternalId"],
				},
			})
		}
		return aws.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "spoor"}, keys.Expiration, err
	})), nil
}

// ownKeys takes the first source that is set up, in the order of Amazon's
// library. Unlike that, it does not go on to another identity if one fails.
func ownKeys(ctx context.Context, o options) (credentials.Value, error) {
	set := func(variable string) bool { return os.Getenv(variable) != "" }
	switch {
	case o["awsRoleAccessKeyId"] != "":
		return credentials.Value{AccessKeyID: o["awsRoleAccessKeyId"], SecretAccessKey: o["awsRoleSecretAccessKey"], SessionToken: o["awsRoleSessionToken"]}, nil
	case o["awsProfileName"] != "":
		return fromProfile(ctx, o["awsProfileName"])
	case set("AWS_ACCESS_KEY_ID"):
		return retrieve(ctx, "the environment", &credentials.EnvAWS{})
	case set("AWS_WEB_IDENTITY_TOKEN_FILE"):
		return retrieve(ctx, "the web identity", &credentials.IAM{Client: stsClient, Endpoint: stsEndpoint(o)})
	case set("AWS_PROFILE"):
		return fromProfile(ctx, os.Getenv("AWS_PROFILE"))
	}
	if keys, err := fromProfile(ctx, "default"); err == nil {
		return keys, nil
	}
	switch {
	case set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), set("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return retrieve(ctx, "the container's role", &credentials.IAM{Client: localClient})
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return credentials.Value{}, errors.New("there are no AWS credentials in the environment, a profile, a web identity or a container's role, and AWS_EC2_METADATA_DISABLED rules the instance's role out")
	}
	return retrieve(ctx, "the instance's role, since no other source is set up",
		&credentials.IAM{Client: localClient, Endpoint: strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")})
}

func fromProfile(ctx context.Context, name string) (credentials.Value, error) {
	return retrieve(ctx, "the profile "+name+" (for one with role_arn, name its source and set awsRoleArn)", &credentials.FileAWSCredentials{Profile: name})
}

func retrieve(ctx context.Context, source string, provider credentials.Provider) (credentials.Value, error) {
	keys, err := provider.RetrieveWithCredContext(&credentials.CredContext{Client: stsClient, Context: ctx})
	if err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("it has no keys")
	}
	if err != nil {
		return keys, fmt.Errorf("get AWS credentials from %s: %w", source, err)
	}
	return keys, nil
}

func stsRegion(o options) string {
	return cmp.Or(o["awsStsRegion"], os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

func stsEndpoint(o options) string {
	standard := credentials.DefaultSTSRoleEndpoint
	if region := stsRegion(o); strings.HasPrefix(region, "cn-") {
		standard = "https://sts." + region + ".amazonaws.com.cn"
	} else if region != "" {
		standard = "https://sts." + region + ".amazonaws.com"
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"), standard)
}
