package tokens

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/jaas"
)

// These are Kafka's guards against a connector that has the worker send a secret, or a
// file of its choice, to a server of its choice.
const (
	allowedURLs  = "org.apache.kafka.sasl.oauthbearer.allowed.urls"
	allowedFiles = "org.apache.kafka.sasl.oauthbearer.allowed.files"
)

// ErrNoURL says that a text cannot name a source of tokens.
var ErrNoURL = errors.New("it is no https:, http: or file: URL")

// AllowedURL parses a source of tokens. A file must be listed; an endpoint too, once there is a list.
func AllowedURL(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"https", "http", "file"}, endpoint.Scheme) {
		return nil, ErrNoURL
	}
	if listed, restricted := isListed(allowedURLs, text); !listed && (restricted || endpoint.Scheme == "file") {
		return nil, fmt.Errorf("%s is not allowed as a source of tokens; list it in -D%s in KAFKA_OPTS", endpoint.Redacted(), allowedURLs)
	}
	return endpoint, nil
}

// CheckFile fails unless a file may go into an assertion.
func CheckFile(path string) error {
	if listed, _ := isListed(allowedFiles, path); !listed {
		return fmt.Errorf("%s is not allowed; list it in -D%s in KAFKA_OPTS", path, allowedFiles)
	}
	return nil
}

func isListed(property, item string) (listed, hasList bool) {
	list, hasList := jaas.Property(property)
	return hasList && slices.ContainsFunc(strings.Split(list, ","), func(one string) bool { return strings.TrimSpace(one) == item }), hasList
}
