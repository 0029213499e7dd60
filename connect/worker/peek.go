package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/examine"
	"github.com/spoorcdc/spoor/connect/internal/peek"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/offsets/trail"
)

const (
	// mostPeeks run at once, since each can hold the buffers of a consumer.
	mostPeeks   = 2
	peekTimeout = 8 * time.Second
)

// docs/rest-api.md describes the fields of these.
type (
	// A TransactionQuery asks for a connector's newest transactions.
	TransactionQuery = peek.Query
	// A TransactionPage has them.
	TransactionPage = peek.Page
	// A DDLHistory has the newest changes of its tables' definitions.
	DDLHistory = peek.History
)

// Transactions reads them from Kafka, on any worker and in any state of the connector.
// Why that cannot be done is in the result, not the error.
func (w *Worker) Transactions(ctx context.Context, name string, q TransactionQuery) (page TransactionPage, err error) {
	if !rowData.Get(w.cfg) {
		return page, refuse(ErrForbidden, "This worker shows no rows, since its %s is false", rowData.Name())
	}
	sources := []string{}
	page.Unavailable, err = w.peek(ctx, name, func(ctx context.Context, e estate, reader peek.Reader) error {
		err := e.eachTask(func(_ int, task connect.Task) error {
			sources = append(sources, pipeline.TrailTopics(e.a.Parts.Config, task)...)
			return nil
		})
		switch _, isDatabase := e.a.Connector.(tabular.Surveyor); {
		case err != nil:
			return err
		case len(sources) == 0 && isDatabase:
			return errors.New("the connector keeps no trail of its transactions; set trail.mode=auto")
		case len(sources) == 0:
			return errors.New("this connector's source has no transactions; use a consumer to read its topics")
		}
		if q.Source = cmp.Or(q.Source, sources[0]); !slices.Contains(sources, q.Source) {
			return refuse(ErrInvalid, "The source must be one of %q", sources)
		}
		page, err = reader.Transactions(ctx, q)
		for i := range page.Transactions {
			page.Transactions[i].Error = e.scope.Redact(page.Transactions[i].Error)
		}
		switch {
		case errors.Is(err, trail.ErrBookmark):
			return refuse(ErrInvalid, "The parameter after must be the cursor of an earlier reply")
		case errors.Is(err, trail.ErrNoTrail):
			return errors.New("the connector has not written its trail " + q.Source + " yet; if it is running, see that it may create and write that topic")
		}
		return err
	})
	if page.Unavailable != nil {
		page.Cursor = q.After
	}
	page.Sources, page.Source, page.Transactions = sources, q.Source, append([]peek.Transaction{}, page.Transactions...)
	return page, err
}

// DDL does the same for the history of a connector's tables.
func (w *Worker) DDL(ctx context.Context, name string, limit int) (DDLHistory, error) {
	history := DDLHistory{Events: []tabular.DDL{}}
	unavailable, err := w.peek(ctx, name, func(ctx context.Context, e estate, reader peek.Reader) error {
		chronicler, ok := e.a.Connector.(tabular.Chronicler)
		if !ok {
			return errors.New("this connector's source has no tables; use a consumer to read its topics")
		}
		chronicle, err := chronicler.Chronicle(e.a.Own)
		if err == nil && chronicle.Client != nil {
			opts, problems := kafka.Options(kafka.Admin, assembly.ConnectionKeys(chronicle.Client))
			reader, err = peek.Reader{Client: opts}, connect.Failure(problems)
		}
		if err == nil {
			history, err = reader.DDL(ctx, chronicle, limit)
		}
		return err
	})
	if history.Unavailable = unavailable; !rowData.Get(w.cfg) {
		for i := range history.Events {
			history.Events[i].Statements = []string{} // one can be a whole script, with its inserts
		}
	}
	return history, err
}

// peek has read look at a connector's topics. Only a refusal of that is an error.
func (w *Worker) peek(ctx context.Context, name string, read func(context.Context, estate, peek.Reader) error) (*peek.Unavailable, error) {
	c, err := w.stored(ctx, name)
	if err != nil {
		return nil, err
	}
	select {
	case w.peeks <- struct{}{}:
		defer func() { <-w.peeks }()
	case <-time.After(peekTimeout):
		return nil, refuse(ErrConflict, "The worker is busy reading topics for other requests; try again")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	bounded, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	// A processor has no part in reading, and checking one may start its module.
	config := maps.Clone(c.Config)
	delete(config, "processor")
	e, err := w.estateOf(bounded, name, config)
	if err == nil {
		err = contain.Panics(func() error { return e.withReader(func(r peek.Reader) error { return read(bounded, e, r) }) })
	}
	cure := "Validate the connector, which checks its settings and the brokers"
	switch {
	case err == nil || ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, ErrInvalid):
		return nil, err
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		cure = "Give the right Read on the connector's topics to the user of the worker's consumer.* settings, or without those to the producer's"
	case bounded.Err() != nil:
		cure = "See that the worker reaches the brokers, and any schema registry"
	}
	cause, own := examine.SplitCure(w.explain(err, e.scope).Error())
	return &peek.Unavailable{Cause: cause, Cure: cmp.Or(own, cure)}, nil
}

func (e estate) withReader(read func(peek.Reader) error) error {
	client, clientErr := e.a.TopicReader()
	_, key, keyErr := e.a.Format("key.converter")
	_, value, valueErr := e.a.Format("value.converter")
	if err := cmp.Or(clientErr, keyErr, valueErr); err != nil {
		return err
	}
	return read(peek.Reader{Client: client, Key: key.JSON, Value: value.JSON})
}
