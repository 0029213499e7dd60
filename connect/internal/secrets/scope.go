package secrets

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spoorcdc/spoor/connect"
)

// placeholder is Kafka's: an alias, perhaps a path, and a key.
var placeholder = regexp.MustCompile(`\$\{([^}]*?):(?:([^}]*?):)?([^}]*?)\}`)

// IsPlaceholder reports whether a value is nothing but a placeholder of one of the providers.
func (p Providers) IsPlaceholder(value string) bool {
	parts := placeholder.FindStringSubmatch(value)
	return parts != nil && parts[0] == value && p[parts[1]] != nil
}

// A Scope resolves placeholders for one task or request, and remembers the
// results so as to hide them again. It is safe for concurrent use.
type Scope struct {
	providers Providers

	mu    sync.Mutex
	known map[string]string // how each secret was written
}

// NewScope returns a scope that knows no secret yet.
func (p Providers) NewScope() *Scope { return &Scope{providers: p, known: map[string]string{}} }

// Resolve reads each secret of config afresh. A placeholder with an unknown
// alias stays as it is, as in Kafka: transforms use that syntax too.
func (s *Scope) Resolve(config map[string]string) (map[string]string, []connect.Problem) {
	resolved := make(map[string]string, len(config))
	var problems []connect.Problem
	for _, key := range slices.Sorted(maps.Keys(config)) {
		resolved[key] = placeholder.ReplaceAllStringFunc(config[key], func(written string) string {
			parts := placeholder.FindStringSubmatch(written)
			lookUp := s.providers[parts[1]]
			if lookUp == nil {
				return written
			}
			secret, err := lookUp(parts[2], parts[3])
			if err != nil {
				problems = append(problems, connect.Problem{Key: key, Message: fmt.Sprintf("Cannot resolve %s for configuration %s: %v", written, key, err)})
				return written
			}
			s.remember(secret, written)
			return secret
		})
		if resolved[key] != config[key] {
			s.remember(resolved[key], config[key])
		}
	}
	return resolved, problems
}

func (s *Scope) remember(secret, written string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Most settings drop the white space around a value, and messages quote it.
	if secret = strings.TrimSpace(secret); secret != "" {
		quoted := fmt.Sprintf("%q", secret)
		s.known[secret], s.known[quoted[1:len(quoted)-1]] = written, written
	}
}

// Redact puts its placeholder in the place of each secret in text. It passes
// over one that is only part of a word, so that a port or a short name does
// not garble the rest.
func (s *Scope) Redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.known) == 0 {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		longest := ""
		for secret := range s.known {
			if len(secret) > len(longest) && strings.HasPrefix(text[i:], secret) && !inWord(text, i) && !inWord(text, i+len(secret)) {
				longest = secret
			}
		}
		if longest == "" {
			out.WriteByte(text[i])
		}
		out.WriteString(s.known[longest])
		i += max(len(longest), 1)
	}
	return out.String()
}

// inWord reports whether there are letters or digits on both sides of index i.
func inWord(text string, i int) bool {
	isWord := func(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
	return i > 0 && i < len(text) && isWord(text[i-1]) && isWord(text[i])
}

// Logger returns a logger that redacts all that it passes to log.
func (s *Scope) Logger(log *slog.Logger) *slog.Logger {
	if len(s.providers) == 0 {
		return log
	}
	return slog.New(redactor{s, log.Handler()})
}

type redactor struct {
	scope *Scope
	next  slog.Handler
}

func (r redactor) Enabled(ctx context.Context, level slog.Level) bool {
	return r.next.Enabled(ctx, level)
}

func (r redactor) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, r.scope.Redact(record.Message), record.PC)
	for a := range record.Attrs {
		clean.AddAttrs(r.attr(a))
	}
	return r.next.Handle(ctx, clean)
}

func (r redactor) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = r.attr(a)
	}
	return redactor{r.scope, r.next.WithAttrs(clean)}
}

func (r redactor) WithGroup(name string) slog.Handler {
	return redactor{r.scope, r.next.WithGroup(name)}
}

func (r redactor) attr(a slog.Attr) slog.Attr {
	text := a.Value.Resolve().String()
	if clean := r.scope.Redact(text); clean != text {
		return slog.String(a.Key, clean)
	}
	return a
}
