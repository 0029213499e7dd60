package worker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/lazy"
)

// PasswordMask stands for a password in the replies of a worker that masks them.
const PasswordMask = "********"

var maskPasswords = rest.Bool("rest.mask.passwords").Default("false").
	Doc("Shows `" + PasswordMask + "` for each password of a connector. Sent back, that stands for the stored one. Strimzi and Terraform need the real text.")

const secretWords = `password|passwd|pwd|passphrase|secret|token|(api|client|private|secret|secret[._-]?access)[._-]?key`

// secretName finds the secrets that no declaration knows, as those of a driver or a converter.
var secretName = lazy.Regexp(`(?i)(` + secretWords + `|sasl\.jaas\.config|ssl\.keystore\.key|basic\.auth\.user\.info|notification\.http\.url)$|request\.header\.`)

// withLogin finds an address that holds a password, before its host or as a parameter. The mask stands for all of it.
var withLogin = lazy.Regexp(`(?i)://[^/@,]*:[^/,]*@|(^|[?&;])\s*[\w.-]*(` + secretWords + `)\s*=`)

// aboutData finds the keys that end in a salt, or in the name of a table or a column. Their values are no secrets.
var aboutData = lazy.Regexp(`^(rules|column\.mask\.hash|snapshot\.select\.statement\.overrides)\.`)

// secretKeys returns the keys of config that hold passwords.
func (w *Worker) secretKeys(config map[string]string) (keys []string) {
	declared := w.declared(config)
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if aboutData().MatchString(key) {
			continue
		}
		if secretName().MatchString(key) || withLogin().MatchString(config[key]) || config[key] == PasswordMask && strings.Contains(key, "url") || slices.ContainsFunc(declared, func(d connect.Definition) bool {
			return d.Type == connect.Password && (d.Name == key || slices.Contains(d.OldNames, key))
		}) {
			keys = append(keys, key)
		}
	}
	return keys
}

// shown returns a copy of a stored configuration for a reply.
func (w *Worker) shown(config map[string]string) map[string]string {
	if maskPasswords.Get(w.cfg) {
		return w.Masked(config)
	}
	return maps.Clone(config)
}

// Masked returns a copy of a configuration, with [PasswordMask] for each password that is written out.
func (w *Worker) Masked(config map[string]string) map[string]string {
	masked := maps.Clone(config)
	for _, key := range w.secretKeys(config) {
		if config[key] != "" && !w.env.Providers.IsPlaceholder(config[key]) {
			masked[key] = PasswordMask
		}
	}
	return masked
}

// A MaskError is an [ErrInvalid] for a mask that cannot stand for a stored password.
type MaskError struct {
	Key string
	why string
}

func (e *MaskError) Error() string {
	return fmt.Sprintf("%s is the mask %s, and %s; give the value itself", e.Key, PasswordMask, e.why)
}
func (e *MaskError) Unwrap() error { return ErrInvalid }

// unmasked puts the stored passwords in the place of masks. It does so on a worker
// that shows none too, since the reply may have come from another.
func (w *Worker) unmasked(config map[string]string) (map[string]string, error) {
	var stored map[string]string
	if w.isReady() { // else there may be no store yet
		c, _ := w.env.Configs.Connector(config["name"])
		stored = c.Config
	}
	whole := maps.Clone(config)
	// Only the stored value shows that some are secret, as a URL with a login.
	masked := slices.DeleteFunc(append(w.secretKeys(config), w.secretKeys(stored)...), func(key string) bool { return config[key] != PasswordMask })
	for _, key := range masked {
		if whole[key] = stored[key]; stored[key] == "" {
			return nil, &MaskError{key, fmt.Sprintf("connector %q has no stored value for it to stand for", config["name"])}
		}
	}
	for _, key := range masked {
		if changed := w.redirected(key, stored, whole); changed != "" {
			return nil, &MaskError{key, changed + " has changed, so the stored value could reach another server"}
		}
	}
	return whole, nil
}

// destination finds the settings that say where a password goes, and how safely.
var destination = lazy.Regexp(`(?i)(host|hostname|servername|[._]port|portnumber|instance|url|servers|endpoint|ssl|ssl\.?mode|encrypt|security\.protocol|trustServerCertificate)$`)

// redirected returns such a setting of a secret's client that is not as it is stored, if
// there is one. The keys of one client begin with the same word.
func (w *Worker) redirected(secret string, stored, given map[string]string) string {
	if _, named := given["connector.class"]; named && w.classOf(given) != w.classOf(stored) {
		return "connector.class"
	}
	client := func(key string) string {
		word, _, _ := strings.Cut(key, ".")
		return strings.Replace(word, "driver", "database", 1)
	}
	defaults := map[string]string{}
	for _, d := range w.declared(stored) {
		defaults[d.Name] = d.Default
	}
	value := func(config map[string]string, key string) string {
		return cmp.Or(strings.TrimSpace(config[key]), defaults[key])
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(given)), slices.Sorted(maps.Keys(stored))) {
		if client(key) == client(secret) && destination().MatchString(key) && value(stored, key) != value(given, key) {
			return key
		}
	}
	return ""
}

// declared returns the settings of a configuration's connector, if the worker has that.
func (w *Worker) declared(config map[string]string) []connect.Definition {
	connector, err := w.env.Workshop.Connector(config)
	if err != nil {
		return nil
	}
	return assembly.SettingsOf(connector).Definitions()
}
