package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// Config says what to read, and from where. With none of From, FromBeginning and Last,
// a consumer starts with the first transaction that the trail begins after [Open].
type Config struct {
	// Source is the connector's topic.prefix.
	Source string
	// Topic is the trail's topic, if the connector has renamed it. It then takes
	// the place of Source.
	Topic string
	// Client says how to reach the brokers: [kgo.SeedBrokers], TLS, SASL and the
	// like. Leave out the options that consume topics or join a group.
	Client []kgo.Opt

	// Topics limits the records to those of these topics; if empty, all are read.
	// A change or a transaction with no record in them is passed over. A load
	// never is, since it tells that the snapshot is complete.
	Topics []string

	// From resumes after the transaction that has this bookmark.
	From Bookmark
	// FromBeginning starts with the oldest transaction that the trail still has
	// whole. It counts only if From is empty, so one Config can serve both an
	// application's first run and its later ones.
	FromBeginning bool
	// Last, if above 0, starts at most that many offsets before the end of the
	// trail's topic, each of which may list many transactions or none. It is for a
	// viewer that shows the newest, and is the one way to miss what follows From;
	// [Consumer.Skipped] tells whether it has.
	Last int64
	// ToEnd makes [Consumer.Next] return [io.EOF] at the trail's end as of [Open].
	ToEnd bool

	// Decode, if set, may replace the key and the value of each record, but not write into
	// them. For Avro, give the Record method of a Decoder of package connect/registry.
	Decode func(ctx context.Context, r *kgo.Record) error

	// Logger, if set, is told when the consumer waits for a broker or for the trail.
	Logger *slog.Logger
}

// A Consumer reads one source's transactions. It and they are for one goroutine
// at a time, except for [Consumer.Close].
type Consumer struct {
	cluster  *cluster
	trail    *trailTopic
	sequence sequence
	records  records
	decode   func(context.Context, *kgo.Record) error
	skipped  bool
}

// Open connects to the brokers, and fails if none answers. A trail that does not
// exist yet is waited for by [Consumer.Next] and then read from its beginning,
// except with From or ToEnd, where it is an error. ctx covers only this call.
func Open(ctx context.Context, config Config) (*Consumer, error) {
	if config.Source == "" && config.Topic == "" {
		return nil, errors.New("name the trail to read: give the connector's topic.prefix as the source")
	}
	var from place
	if config.From != "" {
		var err error
		if from, err = config.From.place(); err != nil {
			return nil, err
		}
	}
	cluster, err := connect(ctx, config.Client, config.Logger)
	if err != nil {
		return nil, err
	}
	c := &Consumer{
		cluster: cluster,
		decode:  config.Decode,
		trail:   &trailTopic{cluster: cluster, name: cmp.Or(config.Topic, format.TrailTopic(config.Source))},
		records: records{cluster: cluster, cache: newCache(cacheBytes)},
	}
	c.sequence = sequence{
		newFeed: c.trail.newFeed, topics: subset{}, limit: listingBytes,
		reached: from.cursor, newEpoch: from.newEpoch, untold: from.newEpoch,
	}
	for _, topic := range config.Topics {
		c.sequence.topics[topic] = true
	}
	if c.sequence.walk, err = c.start(ctx, config, from); err != nil {
		c.Close()
		return nil, c.trail.wrap(err)
	}
	return c, nil
}

func (c *Consumer) start(ctx context.Context, config Config, from place) (walk, error) {
	end, exists, err := c.trail.end(ctx)
	w := walk{feed: c.trail.newFeed(), end: endless}
	if config.ToEnd {
		w.end = end
	}
	switch {
	case err != nil:
		return w, err
	case config.From != "" && !exists:
		return w, gapError("the topic does not exist, so it was deleted or the bookmark is another source's")
	case config.From != "" && !from.trail.matches(c.trail.tag):
		return w, gapError("the bookmark is from another topic: another source's, or one of this name that was deleted")
	case config.From != "":
		w.cursor = from.cursor
	case config.ToEnd && !exists:
		return w, ErrNoTrail
	case config.FromBeginning || config.Last > 0 || !exists:
		w.cursor = cursor{footing: atHead}
	default:
		w.cursor = cursor{offset: end, footing: atTail}
	}
	if c.skipped = config.Last > 0 && w.cursor.offset < end-config.Last; c.skipped {
		w.cursor = cursor{offset: end - config.Last, footing: atHead}
	}
	return w, nil
}

// Skipped reports whether Config.Last has moved the start. A transaction that was
// under way there is passed over.
func (c *Consumer) Skipped() bool { return c.skipped }

// Next returns the next transaction, once the trail lists all of it. It waits
// for one, and for brokers that are away, until ctx is done; it can then be
// called again, and nothing is lost. It does not mind whether the changes of the
// previous transaction were read.
//
// The error is [io.EOF] at the end if Config.ToEnd is set, and wraps [ErrGap] if
// transactions may be missing.
func (c *Consumer) Next(ctx context.Context) (*Transaction, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l, err := c.sequence.next(ctx)
	if err != nil {
		return nil, c.trail.wrap(err)
	}
	t := &Transaction{
		Bookmark: c.Bookmark(), Time: time.UnixMicro(l.micros).UTC(), Load: l.load, Epoch: l.end.epoch, NewEpoch: l.newEpoch, Count: l.count,
		consumer: c, listing: l,
	}
	if l.end.at.Log {
		t.Position = l.end.at.Commit.String()
	}
	return t, nil
}

// Bookmark returns the place after the last transaction that Next has returned
// or passed over; before the first, Config.From. A consumer of topics that are
// quiet for long should save it from time to time, so that its saved place does
// not expire from the trail.
func (c *Consumer) Bookmark() Bookmark {
	if !c.sequence.reached.at.Closed {
		return ""
	}
	return place{c.trail.tag, c.sequence.reached, c.sequence.untold}.bookmark()
}

// Close closes the connections. A call that is waiting returns an error.
func (c *Consumer) Close() { c.cluster.client.Close() }

// wrap names the trail in any error but the end.
func (t *trailTopic) wrap(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped one is a broken connection
		return err
	}
	return fmt.Errorf("read %s: %w", t.name, err)
}
