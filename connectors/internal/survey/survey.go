// Package survey collects what a database connector finds when it is validated, and
// has the checks that all databases share.
//
// A connector plans each captured table as its task would, with a [Survey] as the
// task's log. So the warnings that a task would log become findings too.
package survey

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
)

// A Survey is one under way.
type Survey struct {
	tabular.Survey
	cfg connect.Config
	// truncatable is set if each table is to be checked for what its truncation gives.
	truncatable bool
}

// New starts one.
func New(cfg connect.Config) *Survey { return &Survey{cfg: cfg} }

// MayAsk takes the problems of the settings, and reports whether the database can be
// asked. required are the settings without which it cannot be reached.
func (s *Survey) MayAsk(problems []connect.Problem, required ...string) bool {
	s.Problems = problems
	raw := s.cfg.Raw()
	return connect.Failure(problems) == nil && !slices.ContainsFunc(required, func(key string) bool { return strings.TrimSpace(raw[key]) == "" })
}

// Dial bounds a login, so that a host that drops packets does not use up all the time.
func (s *Survey) Dial(ctx context.Context, open func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, min(capture.ValidationTimeout.Get(s.cfg), 15*time.Second))
	defer cancel()
	return open(ctx)
}

// Fail adds an error.
func (s *Survey) Fail(f tabular.Finding) {
	f.Severity = tabular.SeverityError
	s.Findings = append(s.Findings, f)
}

// Warn adds a warning.
func (s *Survey) Warn(f tabular.Finding) {
	f.Severity = tabular.SeverityWarning
	s.Findings = append(s.Findings, f)
}

// Unreachable reports a failed connection that no more is known of.
func (s *Survey) Unreachable(err error, tlsSetting string) {
	f := tabular.Finding{Code: "database-unreachable", Setting: "database.hostname", Message: "Cannot connect to the database: " + err.Error(),
		Cure: "Check database.hostname and database.port, and that the server is up and can be reached from here"}
	if text := strings.ToLower(err.Error()); strings.Contains(text, "tls") || strings.Contains(text, "x509") || strings.Contains(text, "certificate") {
		f.Code, f.Setting, f.Cure = "database-tls", tlsSetting, "Check "+tlsSetting+", and that the server's certificate has its name and comes from the authority that the settings trust"
	}
	s.Fail(f)
}

// End takes the error that has cut the questions short, if any.
func (s *Survey) End(err error) tabular.Survey {
	s.tellApart()
	switch s.Complete = err == nil; {
	case errors.Is(err, context.DeadlineExceeded):
		s.Fail(tabular.Finding{Code: "database-slow", Message: "The database did not answer all questions in time: " + err.Error(),
			Cure: "Validate again once no migration holds locks on the tables, or narrow table.include.list"})
	case err != nil:
		s.Fail(tabular.Finding{Code: "database", Message: sentence(err.Error())})
	}
	return s.Survey
}

func sentence(text string) string {
	if text != "" && 'a' <= text[0] && text[0] <= 'z' && !strings.Contains(strings.Fields(text)[0], ".") && !strings.HasPrefix(text, "spoor") {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// Refuse reports why a table cannot be planned, with each rule's error under its key.
func (s *Survey) Refuse(id capture.TableID, err error) {
	rules := ruleErrors(err)
	for _, e := range rules {
		f := tabular.Finding{Code: "rule", Setting: e.Key, Table: id.String(), Message: sentence(e.Error())}
		if errors.Is(e, capture.ErrReserved) {
			f.Code = "topic-reserved"
		}
		s.Fail(f)
	}
	if len(rules) == 0 {
		s.Fail(tabular.Finding{Code: "table", Table: id.String(), Message: sentence(err.Error())})
	}
}

func ruleErrors(err error) (found []capture.RuleError) {
	switch e := err.(type) { //nolint:errorlint // it walks the tree itself, to find all
	case capture.RuleError:
		return []capture.RuleError{e}
	case interface{ Unwrap() error }:
		return ruleErrors(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			found = append(found, ruleErrors(inner)...)
		}
	}
	return found
}

// List adds a table that is not planned, and returns it until the next is added.
func (s *Survey) List(def *tabledef.Table, captured bool) *tabular.SourceTable {
	id := capture.TableID(def.ID)
	t := tabular.SourceTable{ID: id.String(), Database: id.Database, Schema: id.Schema, Name: id.Name, Pattern: patternOf(id), Captured: captured,
		Columns: make([]tabular.SourceColumn, len(def.Columns)), Key: append([]string{}, def.Key...)}
	for i, c := range def.Columns {
		t.Columns[i] = tabular.SourceColumn{Name: c.Name, Type: c.Type, Nullable: c.Nullable}
	}
	s.Tables = append(s.Tables, t)
	return &s.Tables[len(s.Tables)-1]
}

func patternOf(id capture.TableID) string {
	if id.Schema != "" {
		id.Database = ""
	}
	return quoted(id.String())
}

func quoted(name string) string { return strings.ReplaceAll(regexp.QuoteMeta(name), ",", `\,`) }

// tellApart puts the database into the patterns that would match a table of another too.
func (s *Survey) tellApart() {
	uses := map[string]int{}
	for _, t := range s.Tables {
		uses[strings.ToLower(t.Pattern)]++
	}
	for i, t := range s.Tables {
		if uses[strings.ToLower(t.Pattern)] > 1 {
			s.Tables[i].Pattern = quoted(t.ID)
		}
	}
}

// Log returns a logger whose warnings become findings.
func (s *Survey) Log() *slog.Logger { return slog.New(listener{s: s}) }

type listener struct {
	s     *Survey
	attrs []slog.Attr
}

func (listener) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l listener) WithGroup(string) slog.Handler                  { return l }

func (l listener) WithAttrs(attrs []slog.Attr) slog.Handler {
	return listener{l.s, slices.Concat(l.attrs, attrs)}
}

func (l listener) Handle(_ context.Context, r slog.Record) error {
	f, details := tabular.Finding{Code: "notice"}, []string(nil)
	r = r.Clone()
	r.AddAttrs(l.attrs...)
	r.Attrs(func(a slog.Attr) bool {
		switch value := a.Value.String(); a.Key {
		case "run", "with":
			f.SQL = value
		case "cure":
			if f.Cure = value; strings.HasPrefix(value, "ALTER ") {
				f.Cure, f.SQL = "", value
			}
		case "setting":
			f.Setting = value
		case "other":
			f.Code = "" // tables that share a topic are judged after the transforms
		case "table":
			f.Table = value
			fallthrough
		default:
			details = append(details, a.Key+" "+value)
		}
		return true
	})
	if f.Message = r.Message; details != nil {
		end := len(f.Message)
		if at := regexp.MustCompile(`[;.] `).FindStringIndex(f.Message); at != nil {
			end = at[0]
		}
		f.Message = fmt.Sprintf("%s (%s)%s", f.Message[:end], strings.Join(details, ", "), f.Message[end:])
	}
	if f.Code != "" {
		l.s.Warn(f)
	}
	return nil
}
