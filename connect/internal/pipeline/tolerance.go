package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

var (
	errorSettings = Settings.Group("Error Handling")

	retryTimeout = errorSettings.Millis("errors.retry.timeout", connect.Long, -1).Default("0").
			Doc("How long to try a transform or converter again after a failure that may pass; -1 is for ever.")
	retryMaxDelay = errorSettings.Millis("errors.retry.delay.max.ms", connect.Long, 0).Default("60000").
			Doc("The longest pause between those tries.")
	tolerance = errorSettings.Enum("errors.tolerance", "none", "all").Default("none").
			Doc("`all` skips a record that a transform, a converter or the broker refuses, and counts it. A fault of the whole topic or cluster is never skipped.")
	logErrors = errorSettings.Bool("errors.log.enable").Default("false").
			Doc("Log every skipped record. Otherwise the log has at most one a minute.")
	logMessages = errorSettings.Bool("errors.log.include.messages").Default("false").
			Doc("With `errors.log.enable`, log the start of a failed record's key and value too.")
)

// An errorPolicy decides about a record that cannot be delivered.
type errorPolicy struct {
	p          *Pipeline
	lastLogged time.Time
}

func newErrorPolicy(p *Pipeline) errorPolicy { return errorPolicy{p: p} }

func (e *errorPolicy) skips() bool { return tolerance.Get(e.p.opts.Config) == "all" }

// retry repeats an operation that has failed with err, for as long as the
// failure may pass and errors.retry.timeout allows.
func (e *errorPolicy) retry(ctx context.Context, err error, again func() (*encoding, error)) (*encoding, error) {
	cfg, began := e.p.opts.Config, time.Now()
	for retries := 0; ; retries++ {
		_, transient := errors.AsType[*connect.TransientError](err)
		longest := max(retryMaxDelay.Get(cfg), time.Millisecond)
		pause := min(backoff(retries, longest), longest)
		if limit := retryTimeout.Get(cfg); limit >= 0 {
			left := limit - time.Since(began)
			transient, pause = transient && left > 0, min(pause, left)
		}
		if !transient {
			return nil, err
		}
		e.p.counts.failures.Add(1) // judge counts the last
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		e.p.counts.retries.Add(1)
		var enc *encoding
		if enc, err = again(); err == nil {
			return enc, nil
		}
	}
}

// serverPatience is how long a converter's server is waited for within an attempt. A
// new attempt may have to begin a snapshot again, but this one may hold a transaction open.
const serverPatience = 20 * time.Second

// outwait repeats an operation that has failed with err for as long as it says that
// a server is away, and the task goes on reading.
func (e *errorPolicy) outwait(reading context.Context, err error, again func() (*encoding, error)) (enc *encoding, _ error) {
	for began, retries := time.Now(), 0; time.Since(began) < serverPatience; retries++ {
		away, ok := errors.AsType[*connect.TransientError](err)
		if !ok || away.MaxRetries >= 0 {
			break
		}
		if e.p.waits.set(onConverter, err); retries == 0 {
			defer e.p.waits.set(onConverter, nil)
		}
		if sleep(reading, backoff(retries, time.Second)) != nil {
			return nil, &connect.FatalError{Err: context.Cause(reading)} // the record is sound, and must not be skipped
		}
		enc, err = again()
	}
	return enc, err
}

// judge returns nil if the record at index of f's batch is to be skipped, and
// else the error that ends the attempt. encoded is nil if it got no further.
func (e *errorPolicy) judge(ctx context.Context, f *flight, index int, encoded *kgo.Record, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	cfg, what := e.p.opts.Config, f.describe(index)
	if encoded != nil && encoded.Key != nil {
		what += ", key " + excerpt(encoded.Key)
	}
	err := fmt.Errorf("%s: %w", what, cause)
	_, transient := errors.AsType[*connect.TransientError](cause)
	_, fatal := errors.AsType[*connect.FatalError](cause)
	skip := e.skips() && !transient && !fatal

	counts := &e.p.counts
	counts.failures.Add(1)
	counts.errors.Add(1)
	counts.lastError.Store(time.Now().UnixMilli())
	if logErrors.Get(cfg) {
		counts.logged.Add(1)
	}
	if logErrors.Get(cfg) || skip && time.Since(e.lastLogged) > time.Minute {
		e.lastLogged = time.Now()
		attrs := []any{"skipped", skip, "error", err}
		if logErrors.Get(cfg) && logMessages.Get(cfg) {
			attrs = append(attrs, contentOf(f, index, encoded)...)
		}
		e.p.opts.Log.Error("A record cannot be delivered", attrs...)
	}
	if !skip {
		return err
	}
	e.p.counts.skipped.Add(1)
	return nil
}

// contentOf describes a record for the log: as it was encoded, or else as the
// connector gave it.
func contentOf(f *flight, index int, encoded *kgo.Record) []any {
	if encoded != nil {
		return []any{"value", excerpt(encoded.Value)}
	}
	asText := func(s *envelope.Schema, v envelope.Value) string {
		var text []byte
		encode, err := textenc.PlanToString(s)
		if err == nil {
			text, err = encode([]byte{}, v)
		}
		if err != nil {
			return "<" + err.Error() + ">"
		}
		return excerpt(text)
	}
	rec := &f.batch.Records[index]
	return []any{"key", asText(rec.Shape.Key, rec.Key), "value", asText(rec.Shape.Value, rec.Value)}
}

// excerpt shows the telling part of an encoded key or value: with a schema,
// that is the payload.
func excerpt(b []byte) string {
	const longest = 200
	s := string(b)
	if _, payload, ok := strings.Cut(s, `},"payload":`); ok && strings.HasPrefix(s, `{"schema":`) {
		s = strings.TrimSuffix(payload, "}")
	}
	if len(s) > longest {
		s = s[:longest] + "..."
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return '?'
		}
		return r
	}, s)
}
