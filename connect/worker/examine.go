package worker

import (
	"context"
	"errors"

	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/examine"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// The results of validation. docs/validating.md describes them.
type (
	// A Report has all findings about a connector, and what becomes of each table.
	Report = examine.Report
	// A TableListing has the tables of a connector's source.
	TableListing = examine.Listing
	// A ConnectionReport says whether the worker's clients reach Kafka.
	ConnectionReport = examine.Connection
)

func (w *Worker) examiner(scope *secrets.Scope) examine.Examiner {
	return examine.Examiner{Shop: w.env.Workshop, Scope: scope, CreateTopics: w.env.CreateTopics}
}

// Examine checks a configuration, its source, the brokers and its topics, and changes
// nothing. The worker need not run. What is wrong is in the result, not the error.
func (w *Worker) Examine(ctx context.Context, config map[string]string) (Report, error) {
	report, err := examined(ctx, w, config, examine.Examiner.Examine)
	return w.shownReport(report), err
}

// ExamineOffline is Examine without the brokers.
func (w *Worker) ExamineOffline(ctx context.Context, config map[string]string) (Report, error) {
	return examined(ctx, w, config, func(e examine.Examiner, ctx context.Context, config map[string]string) (Report, error) {
		e.Offline = true
		return e.Examine(ctx, config)
	})
}

// ListTables needs only the class and the settings that reach the source.
func (w *Worker) ListTables(ctx context.Context, config map[string]string) (TableListing, error) {
	return examined(ctx, w, config, examine.Examiner.Tables)
}

// TestKafka connects as the worker and as its tasks, with any overrides that config has.
func (w *Worker) TestKafka(ctx context.Context, config map[string]string) (ConnectionReport, error) {
	config, err := w.unmasked(config)
	if err != nil {
		return ConnectionReport{}, err
	}
	return w.examiner(w.env.Providers.NewScope()).Connection(ctx, config), ctx.Err()
}

func examined[R any](ctx context.Context, w *Worker, config map[string]string, look func(examine.Examiner, context.Context, map[string]string) (R, error)) (result R, err error) {
	if _, ok := config["connector.class"]; !ok {
		return result, errNoClass
	}
	if config, err = w.unmasked(config); err != nil {
		return result, err
	}
	scope := w.env.Providers.NewScope()
	result, err = look(w.examiner(scope), ctx, config)
	if _, ok := errors.AsType[*assembly.UnknownClassError](err); ok {
		return result, refuse(ErrInvalid, "%v", err)
	}
	return result, w.explain(err, scope)
}
