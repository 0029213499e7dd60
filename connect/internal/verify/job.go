package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// Options assemble a job, for one task.
type Options struct {
	Request
	Connector string
	Workshop  *assembly.Workshop
	// Scope is the job's own.
	Scope *secrets.Scope
	// Task returns the task's present attempt, waiting for one if need be.
	Task func(context.Context) (Task, error)
	// Strangers says who else may write to a topic, as in "connector x writes there too", or
	// gives "". tables are the task's that do.
	Strangers func(topic string, tables []string) string
	Log       *slog.Logger
}

// A Task is one attempt of the task that a job is for.
type Task struct {
	// Config has its secrets unresolved.
	Config  map[string]string
	Sources []tabular.Tables
	Redact  func(string) string
}

// A Job compares the tables of a task with their topics.
type Job struct {
	opts   Options
	meter  meter
	redact func(string) string

	mu     sync.Mutex
	report Report
}

// A meter is a job's progress.
type meter struct {
	rows, records atomic.Int64

	mu  sync.Mutex
	now Progress
}

func (m *meter) change(f func(*Progress)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f(&m.now)
}

func (m *meter) doing(step string) { m.change(func(p *Progress) { p.Step = step }) }

func (m *meter) at(round int, step string) {
	m.change(func(p *Progress) { p.Round, p.Step = round+1, step })
}

// NewJob does no I/O.
func NewJob(opts Options) *Job {
	j := &Job{opts: opts, redact: opts.Scope.Redact, report: Report{
		ID: uuid.NewString(), Connector: opts.Connector, State: Running, Repair: opts.Repair, Started: time.Now().UTC(), Topics: []Result{},
	}}
	j.meter.doing("starting")
	return j
}

// Matches reports whether a name in a request stands for a table.
func Matches(name, table string) bool { return table == name || strings.HasSuffix(table, "."+name) }

// Report may be called at any time.
func (j *Job) Report() Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	report := j.report
	if report.State == Running {
		j.meter.change(func(p *Progress) { report.Progress = new(*p) })
		report.Progress.Rows, report.Progress.Records = j.meter.rows.Load(), j.meter.records.Load()
	}
	return report
}

// mostSetbacks is how often in a row a topic is begun again.
const mostSetbacks = 3

// Run returns when the job has ended. It is cancelled with ctx.
func (j *Job) Run(ctx context.Context) {
	var err error
	for setbacks := 0; ; setbacks++ {
		finished := len(j.report.Topics) // which only this goroutine sets
		if err = contain.Panics(func() error { return j.attempt(ctx) }); len(j.report.Topics) > finished {
			setbacks = 0
		}
		if !errors.Is(err, tabular.ErrAltered) && !errors.Is(err, tabular.ErrNotStreaming) || setbacks == mostSetbacks || ctx.Err() != nil {
			break
		}
		j.opts.Log.Info("The verification begins its topic again", "cause", j.redact(err.Error()))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch j.report.Ended = new(time.Now().UTC()); {
	case err == nil:
		j.report.State, j.report.Verdict = Done, verdictOn(j.report.Topics)
		j.opts.Log.Info("The verification is done", "verdict", j.report.Verdict)
	case ctx.Err() != nil:
		j.report.State = Cancelled
	default:
		j.report.State, j.report.Error = Failed, j.redact(err.Error())
		j.opts.Log.Warn("The verification has failed", "error", j.report.Error)
	}
}

// attempt compares the topics that are not finished.
func (j *Job) attempt(ctx context.Context) error {
	j.meter.doing("waiting for the task")
	task, err := j.opts.Task(ctx)
	if err != nil {
		return err
	}
	j.redact = func(text string) string { return task.Redact(j.opts.Scope.Redact(text)) }
	s, a, err := newSetup(j.opts.Workshop, task.Config, j.opts.Scope)
	if err != nil {
		return err
	}
	subjects, err := j.plan(ctx, s, task.Sources)
	if err != nil {
		return err
	}
	opts, err := a.TopicReader()
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	caughtUp := map[tabular.Tables]bool{}
	for _, of := range subjects {
		j.meter.change(func(p *Progress) { p.Topic = of.topic })
		result, err := j.compare(ctx, s, of, newKafkaLog(client, of.topic), caughtUp)
		if why, ok := errors.AsType[unjudgeable](err); ok {
			result = Result{Verdict: Unjudged, Reason: j.redact(string(why))}
		} else if err != nil {
			return err
		}
		result.Topic, result.Tables = of.topic, of.names()
		result.Findings, result.Notes = append([]Finding{}, result.Findings...), append([]string{}, result.Notes...)
		j.mu.Lock()
		j.report.Topics = append(j.report.Topics, result)
		j.mu.Unlock()
	}
	return nil
}

// plan looks at every table, since any may share a topic with one that was asked for.
func (j *Job) plan(ctx context.Context, s *setup, sources []tabular.Tables) ([]*subject, error) {
	var tables []*table
	var unknown string
	for _, source := range sources {
		listed, err := source.List(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the tables: %w", err)
		}
		for _, l := range listed {
			j.meter.doing("looking at " + l.Name)
			t := s.survey(ctx, source, l)
			if errors.Is(t.problem, tabular.ErrNotStreaming) || errors.Is(t.problem, tabular.ErrAltered) || ctx.Err() != nil {
				return nil, cmp.Or(ctx.Err(), t.problem)
			}
			if tables = append(tables, t); t.topic == "" && l.Unfit == nil {
				unknown = "table " + t.name + " cannot be read, and may write there too"
			}
		}
	}
	subjects := slices.DeleteFunc(subjectsOf(tables), func(of *subject) bool {
		return len(j.opts.Tables) > 0 && !slices.ContainsFunc(of.tables, func(t *table) bool {
			return slices.ContainsFunc(j.opts.Tables, func(name string) bool { return Matches(name, t.name) })
		})
	})
	j.meter.change(func(p *Progress) { p.Topics = len(subjects) })
	for _, of := range subjects {
		of.strangers = cmp.Or(j.opts.Strangers(of.topic, of.names()), unknown)
	}
	return slices.DeleteFunc(subjects, func(of *subject) bool {
		return slices.ContainsFunc(j.report.Topics, func(r Result) bool { return r.Tables[0] == of.tables[0].name })
	}), nil
}

func (j *Job) compare(ctx context.Context, s *setup, of *subject, log topicLog, caughtUp map[tabular.Tables]bool) (Result, error) {
	c, err := newComparison(ctx, s, of, log, &j.meter)
	if err != nil {
		return Result{}, err
	}
	c.findings.limit, c.findings.room = cmp.Or(j.opts.Limit, defaultLimit), MostListed
	for _, r := range j.report.Topics {
		c.findings.room -= len(r.Findings)
	}
	if j.opts.Repair {
		c.repairs = newRepairs(c.keys, &j.meter)
	}
	for _, t := range of.tables {
		if err := t.checkLoaded(); err != nil {
			return Result{}, err
		}
		if !caughtUp[t.source] {
			j.meter.at(0, "waiting for the stream")
			if err := catchUp(ctx, t); err != nil {
				return Result{}, fmt.Errorf("wait for the stream: %w", err)
			}
			caughtUp[t.source] = true
		}
	}
	if err := c.run(ctx); err != nil {
		return Result{}, err
	}
	return c.result(), nil
}

// catchUp waits for the changes so far. A topic that lags may agree with a table by chance,
// as on a row that came and went, of which it has yet to get the half that is not lost.
func catchUp(ctx context.Context, t *table) error {
	reader, err := t.source.Open(ctx, t.name)
	if err != nil {
		return err
	}
	mark, err := reader.Mark(ctx)
	if reader.Close(); err != nil {
		return err
	}
	return t.source.Await(ctx, mark)
}
