package topiclog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// shortTransaction is the timeout of a transaction of a few records.
const shortTransaction = 10 * time.Second

// Fence aborts the open transaction of an id, and keeps every producer that has
// had the id from writing again.
func Fence(ctx context.Context, opts []kgo.Opt, id string) error {
	client, err := takeID(ctx, opts, id)
	if err == nil {
		client.Close()
	}
	return err
}

// takeID outwaits a coordinator that is away.
func takeID(ctx context.Context, opts []kgo.Opt, id string) (*kgo.Client, error) {
	opts = slices.Concat(opts, []kgo.Opt{kgo.TransactionalID(id), kgo.TransactionTimeout(shortTransaction)})
	if err := kgo.ValidateOpts(opts...); err != nil {
		return nil, err
	}
	var client *kgo.Client
	err := Retry(ctx, func() (err error) {
		if client, err = kgo.NewClient(opts...); err != nil {
			return err
		}
		if err = LoadProducerID(ctx, client); err != nil {
			client.Close()
			client = nil
		}
		return err
	})
	return client, err
}

// LoadProducerID gives a transactional client its id, which fences the earlier
// ones. It outwaits a coordinator that is busy, but not one that does not answer:
// the client forgets a coordinator only if a dial fails, so just a new client finds
// the successor of one that is frozen, or dead behind a proxy.
func LoadProducerID(ctx context.Context, client *kgo.Client) error {
	var unanswered error
	err := Retry(ctx, func() error {
		_, _, err := client.ProducerID(ctx)
		if _, answered := errors.AsType[*kerr.Error](err); answered {
			return err
		}
		unanswered = err
		return nil
	})
	err = cmp.Or(err, unanswered)
	switch id := client.OptValues(kgo.TransactionalID)[0]; {
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fmt.Errorf("grant Write on transactional id %s: %w", id, err)
	case err != nil:
		return fmt.Errorf("get a producer id for %s: %w", id, err)
	}
	return nil
}

// Commit ends a client's transaction. It gives up on a coordinator that does not answer,
// which the client would go on asking; see [LoadProducerID]. After an error the outcome is
// unknown, and the client is good for nothing more.
func Commit(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return client.EndTransaction(ctx, kgo.TryCommit)
}

// A Transactor writes for a leader, in transactions, so that a former leader
// can write nothing.
type Transactor struct {
	opts  []kgo.Opt
	id    string
	leads func(context.Context) error

	mu     sync.Mutex
	client *kgo.Client // nil until it is open, and after a failure
}

// NewTransactor connects to nothing. leads returns nil if the worker still leads.
func NewTransactor(opts []kgo.Opt, id string, leads func(context.Context) error) *Transactor {
	return &Transactor{opts: slices.Concat(opts, writerOptions()), id: id, leads: leads}
}

// Open fences the former leader.
func (t *Transactor) Open(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open(ctx)
}

// open asks again afterwards, in case it has been frozen meanwhile and has
// fenced its successor. That one opens again at its next write.
func (t *Transactor) open(ctx context.Context) (err error) {
	if t.client != nil {
		return nil
	}
	if err := t.leads(ctx); err != nil {
		return err
	}
	if t.client, err = takeID(ctx, t.opts, t.id); err != nil {
		return err
	}
	if err = t.leads(ctx); err != nil {
		t.drop()
	}
	return err
}

// Write appends all of records or none. After an error it is unknown which.
func (t *Transactor) Write(ctx context.Context, topic string, records []Record) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasOpen := t.client != nil
	sent, err := t.write(ctx, topic, records)
	if err != nil && wasOpen && !sent && ctx.Err() == nil {
		_, err = t.write(ctx, topic, records) // the id may have expired while idle
	}
	if err != nil {
		return fmt.Errorf("write to topic %s: %w", topic, err)
	}
	return nil
}

func (t *Transactor) write(ctx context.Context, topic string, records []Record) (commitSent bool, err error) {
	if err := t.open(ctx); err != nil {
		return false, err
	}
	client := t.client
	stop := context.AfterFunc(ctx, client.Close) // nothing else frees a record that is in flight
	defer func() {
		if !stop() {
			t.client = nil
		} else if err != nil {
			t.drop()
		}
	}()
	if err := client.BeginTransaction(); err != nil {
		return false, err
	}
	var produced []*kgo.Record
	for _, r := range records {
		produced = append(produced, &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value})
	}
	if err := client.ProduceSync(ctx, produced...).FirstErr(); err != nil {
		return false, err
	}
	return true, Commit(ctx, client)
}

func (t *Transactor) drop() {
	if t.client != nil {
		t.client.Close()
		t.client = nil
	}
}

// Close ends the transactor's connections.
func (t *Transactor) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop()
}
