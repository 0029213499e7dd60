package kafka

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect"
)

// signedBy checks a login by Signature Version 4, and returns its key and its session
// token. The secret of a key is its id with "-secret".
func signedBy(login []byte) (who string, ok bool) {
	var m map[string]string
	if json.Unmarshal(login, &m) != nil {
		return "", false
	}
	query := url.Values{"Action": {"kafka-cluster:Connect"}}
	for _, name := range []string{"Algorithm", "Credential", "Date", "Expires", "Security-Token", "SignedHeaders"} {
		if value := m["x-amz-"+strings.ToLower(name)]; value != "" {
			query.Set("X-Amz-"+name, value)
		}
	}
	id, scope, _ := strings.Cut(m["x-amz-credential"], "/")
	request := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), m["host"], sha256.Sum256(nil))
	key := []byte("AWS4" + id + "-secret")
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", m["x-amz-date"], scope, sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return strings.TrimSpace(id + " " + m["x-amz-security-token"]),
		fmt.Sprintf("%x", key) == m["x-amz-signature"] && strings.HasSuffix(scope, "/eu-west-1/kafka-cluster/aws4_request")
}

// startMSK stands in for a broker of Amazon's, and tells who has logged in.
func startMSK(t *testing.T) (address string, logins <-chan string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	seen := make(chan string, 100)
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if req.(*kmsg.SASLHandshakeRequest).Mechanism != "AWS_MSK_IAM" {
			resp.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return resp, nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if who, ok := signedBy(req.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes); ok {
			resp.SASLAuthBytes = []byte(`{"version":"2020_10_22"}`)
			seen <- who
		} else {
			resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
		}
		return resp, nil, true
	})
	return cluster.ListenAddrs()[0], seen
}

// startAWS stands in for STS, and for a container's and an instance's endpoints.
func startAWS(t *testing.T) string {
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asJSON := func(id string) {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"%[1]s-secret","Token":"session","Expiration":%q}`, id, expiry)
		}
		asXML := func(id string) {
			fmt.Fprintf(w, `<%sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%[2]s-secret</SecretAccessKey>`+
				`<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), id, expiry)
		}
		const roles = "/latest/meta-data/iam/security-credentials/"
		switch hasToken := r.Header.Get("X-Aws-Ec2-Metadata-Token") == "imds"; {
		case r.URL.Path == "/latest/api/token":
			fmt.Fprint(w, "imds")
		case r.URL.Path == roles && hasToken:
			fmt.Fprint(w, "role")
		case r.URL.Path == roles+"role" && hasToken:
			asJSON("instance")
		case r.URL.Path == "/container" && r.Header.Get("Authorization") == "identity":
			asJSON("container")
		case r.FormValue("WebIdentityToken") == "identity" && r.FormValue("RoleArn") == "arn:web":
			asXML("web")
		case r.FormValue("RoleArn") == "arn:other" && r.FormValue("ExternalId") == "x" && strings.Contains(r.Header.Get("Authorization"), "Credential=env/"):
			asXML("assumed")
		default:
			http.Error(w, `<ErrorResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><Error><Code>AccessDenied</Code><Message>not authorized</Message></Error></ErrorResponse>`, http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestIAMOnStandIns(t *testing.T) {
	aws, dir := startAWS(t), t.TempDir()
	for name, text := range map[string]string{"identity": "identity", "profiles": "[mine]\r\naws_access_key_id = mine\r\naws_secret_access_key = mine-secret\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Neither the machine's credentials nor any real endpoint may be reached.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range (props{
		"AWS_REGION": "eu-west-1", "AWS_CONFIG_FILE": dir + "/none", "AWS_SHARED_CREDENTIALS_FILE": dir + "/profiles",
		"AWS_ENDPOINT_URL_STS": aws, "AWS_EC2_METADATA_SERVICE_ENDPOINT": aws, "AWS_EC2_METADATA_DISABLED": "true",
	}) {
		t.Setenv(name, value)
	}
	keys := props{"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": "env-secret"}
	viaOAuth := props{
		"sasl.mechanism": "OAUTHBEARER", "sasl.jaas.config": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;",
		"sasl.login.callback.handler.class": "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
	}
	for _, c := range []struct {
		name, options string
		env, more     props
		who, refusal  string
	}{
		{name: "environment", env: keys, who: "env"},
		{name: "OAuth's handler", env: keys, more: viaOAuth, who: "env"},
		{name: "named profile", options: `awsProfileName="mine"`, env: keys, who: "mine"},
		{name: "profile", env: props{"AWS_PROFILE": "mine"}, who: "mine"},
		{name: "web identity", env: props{"AWS_WEB_IDENTITY_TOKEN_FILE": dir + "/identity", "AWS_ROLE_ARN": "arn:web"}, who: "web session"},
		{name: "container", env: props{"AWS_CONTAINER_CREDENTIALS_FULL_URI": aws + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN": "identity"}, who: "container session"},
		{name: "pod", env: props{"AWS_CONTAINER_CREDENTIALS_FULL_URI": aws + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": dir + "/identity"}, who: "container session"},
		{name: "instance", env: props{"AWS_EC2_METADATA_DISABLED": "false"}, who: "instance session"},
		{name: "role", options: `awsRoleArn="arn:other" awsRoleExternalId="x"`, env: keys, who: "assumed session"},
		{name: "denied role", options: `awsRoleArn="arn:denied"`, env: keys, refusal: "the role arn:denied: not authorized"},
		{name: "missing profile", env: props{"AWS_PROFILE": "yours"}, refusal: "the profile yours"},
		{name: "nothing", refusal: "no AWS credentials"},
		{name: "wrong secret", env: props{"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": "wrong"}, refusal: "rejects the AWS_MSK_IAM login"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			address, logins := startMSK(t)
			given := props{
				"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "AWS_MSK_IAM",
				"sasl.jaas.config":                   "software.amazon.msk.auth.iam.IAMLoginModule required " + c.options + ";",
				"sasl.client.callback.handler.class": "software.amazon.msk.auth.iam.IAMClientCallbackHandler",
			}
			maps.Copy(given, c.more)
			told := make(chan error, 100)
			opts, problems := Watch{Tell: func(err error) { told <- err }}.Options(Admin, given)
			client, err := kgo.NewClient(opts...)
			if err != nil || len(problems) > 0 {
				t.Fatal(err, connect.Failure(problems))
			}
			defer client.Close()
			_, err = client.SeedBrokers()[0].Request(t.Context(), kmsg.NewPtrMetadataRequest())
			got := fmt.Sprint(err)
			select {
			case got = <-logins:
			case refusal := <-told:
				got = refusal.Error()
			default:
			}
			if c.who != "" && (err != nil || got != c.who) || c.who == "" && (err == nil || !strings.Contains(got, c.refusal)) {
				t.Errorf("got %s, %v; want %s%s", got, err, c.who, c.refusal)
			}
		})
	}
}
