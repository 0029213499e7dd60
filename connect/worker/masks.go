package worker

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
)

// PasswordMask stands for a password in the replies of a worker that masks them.
const PasswordMask = "********"

var maskPasswords = rest.Bool("rest.mask.passwords").Default("false").
	Doc("Shows `" + PasswordMask + "` for each password of a connector. Sent back, that stands for the stored one. Strimzi and Terraform need the real text.")

// secretName finds the secrets that no declaration knows, as those of a driver or a converter.
var secretName = regexp.MustCompile(`(?i)(password|passwd|secret|secret\.?(access\.?)?key|token|sasl\.jaas\.config|ssl\.keystore\.key|basic\.auth\.user\.info)$|\.with\.salt\.|request\.header\.`)

// withLogin finds a URL that holds a password. The mask stands for all of it.
var withLogin = regexp.MustCompile(`://[^/@,]*:[^/,]*@`)

// secretKeys returns the keys of config that hold passwords.
func (w *Worker) secretKeys(config map[string]string) (keys []string) {
	var declared []connect.Definition
	if connector, err := w.env.Workshop.Connector(config); err == nil {
		declared = assembly.SettingsOf(connector).Definitions()
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if secretName.MatchString(key) || withLogin.MatchString(config[key]) || config[key] == PasswordMask && strings.Contains(key, "url") || slices.ContainsFunc(declared, func(d connect.Definition) bool {
			return d.Type == connect.Password && (d.Name == key || slices.Contains(d.OldNames, key))
		}) {
			keys = append(keys, key)
		}
	}
	return keys
}

// shown returns a copy of a stored configuration for a reply.
func (w *Worker) shown(config map[string]string) map[string]string {
	shown := maps.Clone(config)
	if maskPasswords.Get(w.cfg) {
		for _, key := range w.secretKeys(config) {
			if config[key] != "" && !w.env.Providers.IsPlaceholder(config[key]) {
				shown[key] = PasswordMask
			}
		}
	}
	return shown
}

// unmasked puts the stored passwords in the place of masks. It does so on a worker
// that shows none too, since the reply may have come from another.
func (w *Worker) unmasked(config map[string]string) (map[string]string, error) {
	whole := maps.Clone(config)
	for _, key := range w.secretKeys(config) {
		if config[key] != PasswordMask {
			continue
		}
		var stored string
		if w.isReady() { // else there may be no store yet
			c, _ := w.env.Configs.Connector(config["name"])
			stored = c.Config[key]
		}
		if stored == "" {
			return nil, refuse(ErrInvalid, "%s is the mask %s, and connector %q has no stored value for it to stand for; give the value itself", key, PasswordMask, config["name"])
		}
		whole[key] = stored
	}
	return whole, nil
}
