package worker

import (
	"context"
	"errors"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/membership"
)

// A delegate is a worker as its member of the group sees it.
type delegate struct {
	*Worker
	url   string
	begin func(*membership.Assignment) *term
}

func (d *delegate) serving() bool { return d.isReady() && !d.seat.isClosed() }

func (d *delegate) Report() balance.Report {
	report := d.supervisor.Report(d.serving())
	d.seat.mu.Lock()
	defer d.seat.mu.Unlock()
	report.Worker, report.URL, report.Leads = d.env.WorkerID, d.url, d.seat.term != nil
	d.seat.rounds.Rebalancing = true
	return report
}

func (d *delegate) Stale() bool        { return d.supervisor.Stale(d.serving()) }
func (d *delegate) Work() balance.Work { return d.env.Configs.Work() }

func (d *delegate) LastOwner(u balance.Unit) string {
	status, _ := d.env.Statuses.Of(u)
	return status.WorkerID
}

func (d *delegate) Assigned(a *membership.Assignment) {
	log := d.log.Debug
	if before, _ := d.seat.now(); before == nil || before.Leader != a.Leader || len(before.Peers) != len(a.Peers) {
		log = d.log.Info
	}
	log("Joined the group", "group", groupID.Get(d.cfg), "generation", a.Generation, "workers", len(a.Peers),
		"leader", a.Peer(a.Leader).URL, "leads", a.Leads())
	d.supervisor.Assign(a.Generation, a.Assignment)
	d.seat.take(a, d.begin)
}

func (d *delegate) Lost(cut time.Time) {
	d.supervisor.Lose(cut)
	d.seat.take(nil, nil)
}

// A Courier takes a worker's calls to the leader, whose REST API has its root at
// url. There they are to reach the methods of [Worker] that have these names.
type Courier interface {
	StoreTasks(ctx context.Context, url, connector string, revision int64, tasks []map[string]string) error
	Fence(ctx context.Context, url, connector string) error
}

// UseCourier must come before [Worker.Run], in a worker that may have others
// beside it.
func (w *Worker) UseCourier(c Courier) { w.courier = c }

// StoreTasks is the leader's side of the call that the owner of a connector makes
// with the tasks that it has made from a revision of the configuration.
func (w *Worker) StoreTasks(ctx context.Context, name string, revision int64, tasks []map[string]string) error {
	return w.asLeader(ctx, func(ctx context.Context, t *term) error {
		if _, ok := w.env.Configs.Connector(name); !ok {
			return noConnector(name)
		}
		return t.StoreTasks(ctx, name, revision, tasks)
	})
}

// Fence is the leader's side of the call that the owner of a task makes when it
// has to wait for earlier tasks to be fenced.
func (w *Worker) Fence(ctx context.Context, name string) error {
	return w.asLeader(ctx, func(ctx context.Context, t *term) error {
		if _, ok := w.env.Configs.Connector(name); !ok {
			return noConnector(name)
		}
		return t.Fence(ctx, name)
	})
}

// group is the other workers as the supervisor sees them.
type group struct{ w *Worker }

func (g group) Confirm(ctx context.Context) error { return g.w.seat.confirm(ctx) }
func (g group) Released()                         { g.w.seat.poke() }

func (g group) StoreTasks(ctx context.Context, name string, revision int64, tasks []map[string]string) error {
	return g.orSend(ctx, g.w.StoreTasks(ctx, name, revision, tasks), func(ctx context.Context, url string) error {
		return g.w.courier.StoreTasks(ctx, url, name, revision, tasks)
	})
}

func (g group) Fence(ctx context.Context, name string) error {
	return g.orSend(ctx, g.w.Fence(ctx, name), func(ctx context.Context, url string) error { return g.w.courier.Fence(ctx, url, name) })
}

func (g group) orSend(ctx context.Context, err error, send func(ctx context.Context, url string) error) error {
	leader, ok := errors.AsType[*ElsewhereError](err)
	if !ok || g.w.courier == nil {
		return err
	}
	ctx, cancel := leader.WhilePresent(ctx)
	defer cancel()
	return send(ctx, leader.URL)
}
