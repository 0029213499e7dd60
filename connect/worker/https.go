package worker

import (
	"crypto/tls"
	"fmt"
	"strings"
	"sync"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/javatls"
)

// tlsSettings follows Connect: one key under the prefix hides all the plain ones.
func tlsSettings(cfg connect.Config, listeners string) (connect.Config, error) {
	prefix := listeners + ".https."
	keys := assembly.Under(prefix, cfg.Raw())
	if len(keys) == 0 {
		return cfg, nil
	}
	own, problems := javatls.Settings.Parse(keys)
	for _, p := range connect.UnknownKeys(keys, prefix, javatls.Settings) {
		// A misspelt ssl.client.auth would leave the API open.
		problems = append(problems, connect.Problem{Key: p.Key, Message: fmt.Sprintf("%s is not a setting of TLS; correct or remove it", p.Key)})
	}
	const auth = "ssl.client.auth"
	if plain := strings.TrimSpace(cfg.Raw()[auth]); plain != "" && !strings.EqualFold(plain, "none") && keys[auth] == "" {
		// Connect would ask for no certificate, and not say so.
		problems = append(problems, connect.Problem{Key: auth, Message: fmt.Sprintf("%s is hidden by those keys; set %s%[1]s", auth, prefix)})
	}
	return own, connect.Failure(problems)
}

// secure reads the stores of the HTTPS listeners of a setting.
func secure(cfg connect.Config, setting *connect.Setting[[]endpoint]) ([]Listener, error) {
	config := sync.OnceValues(func() (*tls.Config, error) {
		own, err := tlsSettings(cfg, setting.Name())
		if err != nil {
			return nil, err
		}
		return javatls.NewServer(own)
	})
	var all []Listener
	for _, e := range setting.Get(cfg) {
		l := Listener{Address: e.address}
		if e.scheme == "https" {
			var err error
			if l.TLS, err = config(); err != nil {
				return nil, fmt.Errorf("%s has an HTTPS listener, which takes the keys under %[1]s.https. or, if there are none, the plain ones: %w", setting.Name(), err)
			}
		}
		all = append(all, l)
	}
	return all, nil
}

// clientTLS reads nothing until a peer turns out to speak HTTPS.
func clientTLS(cfg connect.Config) func(host string) (*tls.Config, error) {
	load := sync.OnceValues(func() (javatls.Client, error) {
		own, err := tlsSettings(cfg, listeners.Name())
		if err != nil {
			return nil, err
		}
		return javatls.NewClient(own)
	})
	return func(host string) (*tls.Config, error) {
		client, err := load()
		if err != nil {
			return nil, err
		}
		return client(host), nil
	}
}
