package javatls

import (
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

// NewClientUnder is [NewClient] for ssl.* keys that follow a prefix.
func NewClientUnder(prefix string, members []connect.Member[string]) (Client, error) {
	keys := map[string]string{}
	for _, m := range members {
		key := strings.TrimPrefix(m.Key, prefix)
		if keys[key] = m.Value; !Settings.Declares(key) {
			return nil, fmt.Errorf("%s is no setting of TLS; check its spelling", m.Key)
		}
	}
	parsed, problems := Settings.Parse(keys)
	err := connect.Failure(problems)
	var client Client
	if err == nil {
		client, err = NewClient(parsed)
	}
	if err != nil {
		return nil, fmt.Errorf("under %s*: %w", prefix, err)
	}
	return client, nil
}
