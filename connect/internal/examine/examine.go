package examine

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/tabular"
)

const (
	// The two together stay below the 90 s of a REST request.
	sourceTimeout = 55 * time.Second
	topicsTimeout = 20 * time.Second
	// mostRounds bounds how often bad settings are set aside, each of which may spoil others.
	mostRounds = 8
)

// An Examiner has what a worker brings to one validation.
type Examiner struct {
	Shop  *assembly.Workshop
	Scope *secrets.Scope
	// CreateTopics is the worker's topic.creation.enable.
	CreateTopics bool
	// Offline leaves the brokers alone.
	Offline bool
}

// An examination is that of one configuration.
type examination struct {
	Examiner
	findings
	// config loses the keys that are wrong, so that the rest can be checked.
	config   map[string]string
	setAside []string
	a        *assembly.Assembly
}

func (e Examiner) begin(ctx context.Context, config map[string]string) (*examination, error) {
	x := &examination{Examiner: e, config: maps.Clone(config)}
	err := x.assemble(ctx)
	if err == nil {
		x.addProblems(x.a.Problems)
		err = x.repair(ctx, x.a.Problems)
	}
	return x, err
}

func (x *examination) assemble(ctx context.Context) (err error) {
	config := maps.Clone(x.config)
	x.a, err = contain.Call(ctx, func() (*assembly.Assembly, error) { return x.Shop.Assemble(config, x.Scope) })
	return err
}

// repair assembles the configuration without the keys that are wrong.
func (x *examination) repair(ctx context.Context, problems []connect.Problem) error {
	for range mostRounds {
		before := len(x.config)
		for _, p := range problems {
			if _, given := x.config[p.Key]; given && !p.Warning {
				delete(x.config, p.Key)
				x.setAside = append(x.setAside, p.Key)
			}
		}
		if len(x.config) == before {
			break
		}
		if err := x.assemble(ctx); err != nil {
			return err
		}
		problems = x.a.Problems
	}
	return nil
}

// spoilt reports whether a key with one of the prefixes has been set aside. The
// default in its place could reach another server, or send a password without TLS.
func (x *examination) spoilt(prefixes ...string) bool {
	return slices.ContainsFunc(x.setAside, func(key string) bool { return hasPrefix(key, prefixes) })
}

func hasPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

var (
	sourceKeys = []string{"database.", "driver."}
	brokerKeys = []string{"producer.override.", "admin.override."}
)

// survey asks until the connector finds no more settings that contradict each other.
func (x *examination) survey(ctx context.Context, ask func(context.Context, connect.Config) tabular.Survey) (s tabular.Survey, err error) {
	for round := 0; round < mostRounds && !x.spoilt(sourceKeys...); round++ {
		cfg, before := x.a.Own, len(x.config)
		s, err = contain.Call(ctx, func() (tabular.Survey, error) {
			bounded, cancel := context.WithTimeout(ctx, sourceTimeout)
			defer cancel()
			return ask(bounded, cfg), nil
		})
		if err == nil {
			x.addProblems(s.Problems)
			err = x.repair(ctx, s.Problems)
		}
		if err != nil || len(x.config) == before {
			break
		}
	}
	x.findings = append(x.findings, s.Findings...)
	return s, err
}

func (x *examination) surveySource(ctx context.Context) (tabular.Survey, error) {
	if surveyor, ok := x.a.Connector.(tabular.Surveyor); ok {
		return x.survey(ctx, surveyor.Survey)
	}
	validator, ok := x.a.Connector.(connect.Validator)
	if usable := len(x.setAside) == 0 && x.a.Failure() == nil; !ok || !usable {
		return tabular.Survey{Complete: usable}, nil
	}
	return x.survey(ctx, func(ctx context.Context, cfg connect.Config) tabular.Survey {
		var found findings
		found.addProblems(validator.Validate(ctx, cfg))
		return tabular.Survey{Findings: found, Complete: true}
	})
}

// task returns nil if the settings allow none.
func (x *examination) task() (task connect.Task) {
	_ = contain.Panics(func() error { // the survey reports what is wrong
		made, err := x.a.Connector.NewTask(x.a.Own, slog.New(slog.DiscardHandler))
		if err == nil {
			task = made
		}
		return err
	})
	return task
}

// Examine checks all. Its error is an [assembly.UnknownClassError], a plugin's panic, or that of ctx.
func (e Examiner) Examine(ctx context.Context, config map[string]string) (Report, error) {
	x, err := e.begin(ctx, config)
	if err != nil {
		return Report{}, err
	}
	var dialing sync.WaitGroup
	b := &brokers{}
	if a := x.a; !e.Offline && !x.spoilt(brokerKeys...) {
		dialing.Go(func() { b.dial(ctx, a.Logins(config["name"])[1:]) })
	}
	survey, err := x.surveySource(ctx)
	dialing.Wait()
	defer b.close()
	if x.findings = append(x.findings, b.findings...); err != nil {
		return Report{}, err
	}
	r := Report{Unchecked: []string{}, Tables: x.follow(ctx, survey)}
	plan := x.plan(survey, r.Tables)
	x.findings = append(x.findings, plan.judgeNames()...)
	x.warnOfDefaults(r.Tables)
	if !survey.Complete {
		r.Unchecked = append(r.Unchecked, "database")
	}
	if r.Kafka = b.kafka.redacted(e.Scope.Redact); b.kafka == nil {
		r.Unchecked = append(r.Unchecked, "kafka")
	}
	if !b.reached() || !x.examineTopics(ctx, b, plan) || !survey.Complete {
		r.Unchecked = append(r.Unchecked, "topics")
	}
	for i := range r.Tables {
		r.Tables[i].redact(e.Scope.Redact)
	}
	r.Verdict = x.verdict(e.Scope.Redact)
	return r, ctx.Err()
}

func (x *examination) plan(s tabular.Survey, tables []Table) *plan {
	p := &plan{tables: tables, side: s.Topics, reserved: x.a.Parts.Reserved, mayCreate: x.CreateTopics, proxied: x.a.Parts.Proxy != nil}
	if s.Complete {
		p.trail = pipeline.PlanTrail(x.a.Parts.Config, x.task())
	}
	if x.CreateTopics {
		p.creation = pipeline.Creations(x.a.Parts.Config)
	}
	return p
}

// Tables lists those of the source. It reports only the settings that are in the way of that.
func (e Examiner) Tables(ctx context.Context, config map[string]string) (Listing, error) {
	x, err := e.begin(ctx, config)
	if err != nil {
		return Listing{}, err
	}
	var s tabular.Survey
	if surveyor, ok := x.a.Connector.(tabular.Surveyor); !ok {
		x.fail(tabular.Finding{Code: "no-tables", Setting: "connector.class", Message: "This connector's source has no tables", Cure: "Choose the class of a database's connector"})
	} else if s, err = x.survey(ctx, surveyor.Tables); err != nil {
		return Listing{}, err
	}
	x.findings = slices.DeleteFunc(x.findings, func(f tabular.Finding) bool {
		return f.Code == "setting" && (s.Complete || f.Severity != tabular.SeverityError)
	})
	return Listing{x.verdict(e.Scope.Redact), append([]tabular.SourceTable{}, s.Tables...)}, nil
}

// Connection tests each of the worker's logins, with the overrides that config has.
func (e Examiner) Connection(ctx context.Context, config map[string]string) Connection {
	a, b := e.Shop.AssembleClients(config, e.Scope), &brokers{}
	defer b.close()
	if b.addProblems(a.Problems); a.Failure() == nil {
		b.dial(ctx, a.Logins(config["name"]))
	}
	c := Connection{Verdict: b.verdict(e.Scope.Redact), Kafka: Kafka{Brokers: []Broker{}, Clients: []Client{}}}
	if b.kafka != nil {
		c.Kafka = *b.kafka.redacted(e.Scope.Redact)
	}
	return c
}

// Blocking returns the errors of the settings that Kafka Connect would not know, as far
// as they show before ctx ends. It asks nothing about a valid configuration without any.
func (e Examiner) Blocking(ctx context.Context, a *assembly.Assembly) (problems []connect.Problem) {
	surveyor, ok := a.Connector.(tabular.Surveyor)
	if !ok {
		return nil
	}
	x := &examination{Examiner: e, a: a}
	own := slices.Concat(surveyor.Additions(a.Own), pipeline.PlanTrail(a.Parts.Config, nil).Named)
	if len(own) == 0 {
		return nil
	}
	found, _ := contain.Call(ctx, func() (findings, error) { // with no answer, the task finds the same
		early := ctx
		if deadline, ok := ctx.Deadline(); ok { // so that the tables planned by then still count
			var cancel context.CancelFunc
			early, cancel = context.WithDeadline(ctx, deadline.Add(-time.Second))
			defer cancel()
		}
		s := surveyor.Survey(early, a.Own)
		return append(x.plan(s, x.follow(ctx, s)).judgeNames(), s.Findings...), nil
	})
	const mostOfOneKey = 10
	count := map[string]int{}
	for _, f := range found.verdict(e.Scope.Redact).Findings {
		if f.Severity == tabular.SeverityError && slices.Contains(own, f.Setting) && count[f.Setting] < mostOfOneKey {
			count[f.Setting]++
			problems = append(problems, connect.Problem{Key: f.Setting, Message: f.Message + ". " + f.Cure})
		}
	}
	return problems
}
