package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/offsetstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
)

// OpenOffsets returns the offsets of a connector, and a function to call when
// done with them. It creates the connector's own topic if that is missing.
func (e *Env) OpenOffsets(ctx context.Context, name string, a *assembly.Assembly, log *slog.Logger) (_ *offsetstore.Store, release func(), err error) {
	store := &offsetstore.Store{Connector: name, Shared: e.Offsets, Log: log}
	spec := e.OffsetSpec
	spec.Name, spec.Setting, spec.Create = a.OffsetsTopic(), "offsets.storage.topic", true
	if spec.Name == "" {
		return store, func() {}, nil
	}

	// The topic may be on another cluster, or open to other principals.
	var (
		clients []*kgo.Client
		reading sync.WaitGroup
	)
	closeAll := func() {
		for _, c := range clients {
			c.Close()
		}
		reading.Wait()
	}
	defer func() {
		if err != nil {
			closeAll()
			err = fmt.Errorf("open the connector's offsets: %w", err)
		}
	}()
	all, err := a.OffsetClients()
	if err != nil {
		return nil, nil, err
	}
	for _, opts := range all {
		client, err := kgo.NewClient(append(opts, topiclog.ClientOptions()...)...)
		if err != nil {
			return nil, nil, err
		}
		clients = append(clients, client)
	}
	topics := topiclog.New(topiclog.Clients{Writer: clients[0], Reader: clients[1], Admin: clients[2]}, log)
	if err := topics.Ensure(ctx, spec); err != nil {
		return nil, nil, err
	}
	store.Own = offsetstore.NewTopic(topics, spec.Name)
	// It outlasts ctx, since a task stores its last offset after it is cancelled.
	reading.Go(func() { topics.Run(context.WithoutCancel(ctx)) })
	return store, closeAll, nil
}

// ownedOffsets lets a task write only while it is owned.
type ownedOffsets struct {
	*offsetstore.Store
	owned   context.Context
	confirm func(context.Context) error
}

func (o ownedOffsets) Write(ctx context.Context, entries []offsets.Entry) error {
	if err := o.owned.Err(); err != nil {
		return fmt.Errorf("the task was given up on: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.owned, cancel)()
	return o.Store.Write(ctx, entries)
}

// Copy follows a transaction, but is no part of it. A task that was frozen between
// the two would undo a reset of the offsets.
func (o ownedOffsets) Copy(ctx context.Context, entries []offsets.Entry) {
	if o.Own == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	defer context.AfterFunc(o.owned, cancel)()
	if o.confirm(ctx) == nil {
		o.Store.Copy(ctx, entries)
	}
}
