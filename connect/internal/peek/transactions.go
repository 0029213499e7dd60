package peek

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

const (
	// mostListed bounds the changes whose places are held while the trail is read.
	mostListed = 200_000
	// mostShown is of one transaction's changes.
	mostShown = 50
)

// lookBacks are the offsets of the trail that a reading covers in turn, until it has enough. In
// a flood one entry lists thousands of transactions, and the last bounds what any reading costs.
var lookBacks = []int64{4, 64, 1000}

// A Query asks for the newest transactions.
type Query struct {
	// After is the cursor of an earlier page, or empty.
	After string
	// Source is a trail's topic.
	Source string
	// Topics, if there are any, leaves out the changes of all others.
	Topics []string
	Limit  int
}

// A Page has transactions, the oldest first. docs/rest-api.md describes its fields.
type Page struct {
	Cursor       string        `json:"cursor"`
	Skipped      bool          `json:"skipped"`
	Sources      []string      `json:"sources"`
	Source       string        `json:"source"`
	Unavailable  *Unavailable  `json:"unavailable,omitempty"`
	Transactions []Transaction `json:"transactions"`
}

// A Transaction is one of the source, or its snapshot.
type Transaction struct {
	ID          string    `json:"id"`
	Position    string    `json:"position"`
	Time        time.Time `json:"time"`
	Snapshot    bool      `json:"snapshot"`
	NewEpoch    bool      `json:"new_epoch"`
	ChangeCount int64     `json:"change_count"`
	// Error says why Changes, which are the first ones, end early.
	Error   string   `json:"error,omitempty"`
	Changes []Change `json:"changes"`
}

// A Change is one of a row. Its place is that of its last record with a value.
type Change struct {
	Table     string `json:"table"`
	Op        string `json:"op"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset,string"`
	Key       Row    `json:"key"`
	Before    Row    `json:"before"`
	After     Row    `json:"after"`
}

// A Reader reads a connector's topics.
type Reader struct {
	Client     []kgo.Opt
	Key, Value Decoder
}

// Transactions waits for none. A cursor that the trail no longer serves counts as one that is far behind.
func (r Reader) Transactions(ctx context.Context, q Query) (Page, error) {
	page, err := r.transactions(ctx, q)
	if q.After != "" && errors.Is(err, trail.ErrGap) {
		q.After = ""
		page, err = r.transactions(ctx, q)
		page.Skipped = len(page.Transactions) > 0
	}
	return page, err
}

func (r Reader) transactions(ctx context.Context, q Query) (page Page, err error) {
	for i, enough := 0, false; !enough && err == nil; i++ {
		page, enough, err = r.among(ctx, q, i)
	}
	return page, err
}

// among tries one of the lookBacks. It fetches no record unless that is enough.
func (r Reader) among(ctx context.Context, q Query, try int) (page Page, enough bool, _ error) {
	consumer, err := trail.Open(ctx, trail.Config{
		Topic: q.Source, Client: r.Client, Topics: q.Topics, From: trail.Bookmark(q.After), Last: lookBacks[try], ToEnd: true,
	})
	if err != nil {
		return page, false, err
	}
	defer consumer.Close()
	newest, skipped, err := newestOf(ctx, consumer, q.Limit)
	if err != nil || !skipped && consumer.Skipped() && try < len(lookBacks)-1 {
		return page, false, err
	}
	page.Cursor, page.Skipped = string(consumer.Bookmark()), len(newest) > 0 && (skipped || consumer.Skipped())
	room := replyBytes
	for i, t := range newest {
		shown, size := r.show(ctx, t, room/(len(newest)-i))
		page.Transactions, room = append(page.Transactions, shown), room-size
	}
	return page, true, nil
}

func newestOf(ctx context.Context, consumer *trail.Consumer, limit int) (newest []*trail.Transaction, skipped bool, _ error) {
	for listed := int64(0); ; {
		t, err := consumer.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a wrapped one is a broken connection
			return newest, skipped, nil
		} else if err != nil {
			return nil, false, err
		}
		// One with more changes than that holds none of them.
		newest, listed = append(newest, t), listed+min(t.Count, mostListed)
		for len(newest) > limit || listed > 2*mostListed {
			listed -= min(newest[0].Count, mostListed)
			newest, skipped = slices.Delete(newest, 0, 1), true
		}
	}
}

// show takes changes until they fill the room.
func (r Reader) show(ctx context.Context, t *trail.Transaction, room int) (_ Transaction, size int) {
	shown := Transaction{
		ID: fmt.Sprint(t.Epoch, "/", t.Bookmark), Position: t.Position, Time: t.Time, Snapshot: t.Load, NewEpoch: t.NewEpoch, ChangeCount: t.Count, Changes: []Change{},
	}
	if room <= 0 {
		return shown, 0
	}
	for listed, err := range t.Changes(ctx) {
		var c Change
		if err == nil {
			c, err = r.change(ctx, listed)
		}
		if err != nil {
			shown.Error = err.Error()
			break
		}
		size += c.Key.size() + c.Before.size() + c.After.size()
		if shown.Changes = append(shown.Changes, c); len(shown.Changes) == mostShown || size >= room {
			break
		}
	}
	return shown, size
}

// change merges the records of one: a change of key has its old row in the first, and its new one in the last.
func (r Reader) change(ctx context.Context, listed trail.Change) (Change, error) {
	c := Change{Table: listed.Table, Op: listed.Op}
	for i, record := range listed.Records {
		if i > 0 && record.Value == nil {
			continue
		}
		key, keyErr := r.Key.apply(ctx, record.Key, record.Headers)
		value, valueErr := r.Value.apply(ctx, record.Value, record.Headers)
		if err := errors.Join(keyErr, valueErr); err != nil {
			return c, fmt.Errorf("decode the record at %s/%d@%d: %w", record.Topic, record.Partition, record.Offset, err)
		}
		before, after := imagesOf(value)
		if c.Before == nil {
			c.Before = before
		}
		c.Topic, c.Partition, c.Offset, c.Key, c.After = record.Topic, record.Partition, record.Offset, rowOf(key), after
	}
	return c, nil
}
