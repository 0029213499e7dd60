package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/examine"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

// An Overview is the whole cluster at a glance. docs/rest-api.md describes its fields.
type Overview struct {
	Worker  string         `json:"worker"`
	Group   string         `json:"group"`
	RowData bool           `json:"row_data"`
	Workers []PeerOverview `json:"workers"`
	// Connectors are sorted by name.
	Connectors []ConnectorOverview `json:"connectors"`
}

// A PeerOverview is one worker of an [Overview].
type PeerOverview struct {
	ID         string `json:"id"`
	Leader     bool   `json:"leader"`
	Connectors int    `json:"connectors"`
	Tasks      int    `json:"tasks"`
	// URL is where to ask for its [Worker.Progress]. It is empty if the overview has that.
	URL string `json:"-"`
	// Error says why that has failed.
	Error string `json:"error,omitempty"`
}

// A Standing is the state of a connector or a task in an [Overview].
type Standing struct {
	State    string   `json:"state"`
	WorkerID string   `json:"worker_id"`
	Trouble  *Trouble `json:"trouble,omitempty"`
}

// Trouble is why a connector or a task has "failed", or is "waiting".
type Trouble struct {
	Kind  string `json:"kind"`
	Cause string `json:"cause"`
	Cure  string `json:"cure"`
}

// A ConnectorOverview is one connector of an [Overview].
type ConnectorOverview struct {
	Name   string `json:"name"`
	Class  string `json:"class"`
	Target State  `json:"target"`
	Standing
	Tasks []TaskOverview `json:"tasks"`
}

// A TaskOverview is one of its tasks.
type TaskOverview struct {
	ID int `json:"id"`
	Standing
	Progress *Progress `json:"progress,omitempty"`
}

// Overview asks no source. It has the progress only of this worker's tasks.
func (w *Worker) Overview(ctx context.Context) (Overview, error) {
	if err := w.refresh(ctx); err != nil {
		return Overview{}, err
	}
	o := Overview{Worker: w.env.WorkerID, Group: w.env.Group, RowData: rowData.Get(w.cfg), Connectors: []ConnectorOverview{}}
	present, connectors, tasks := w.present(ctx), map[string]int{}, map[string]int{}
	for _, name := range slices.Sorted(slices.Values(w.env.Configs.Names())) {
		stored, ok := w.env.Configs.Connector(name)
		if !ok {
			continue
		}
		c := w.overviewOf(stored, w.statuses(name, present))
		o.Connectors = append(o.Connectors, c)
		connectors[c.WorkerID]++
		for _, t := range c.Tasks {
			tasks[t.WorkerID]++
		}
	}
	o.Workers = w.peers(present)
	for i, peer := range o.Workers {
		o.Workers[i].Connectors, o.Workers[i].Tasks = connectors[peer.ID], tasks[peer.ID]
	}
	o.Add(o.Worker, w.Progress())
	return o, nil
}

func (w *Worker) peers(present map[string]bool) (peers []PeerOverview) {
	a, _ := w.seat.now()
	if a == nil {
		return []PeerOverview{{ID: w.env.WorkerID, Error: "it has no session with its group; see that it reaches Kafka"}}
	}
	for _, p := range a.Peers {
		peer := PeerOverview{ID: p.Worker, Leader: p.Member == a.Leader}
		if p.Worker != w.env.WorkerID {
			if peer.URL = p.URL; present != nil && !present[p.Worker] {
				continue
			}
		}
		peers = append(peers, peer)
	}
	slices.SortFunc(peers, func(a, b PeerOverview) int { return strings.Compare(a.ID, b.ID) })
	return peers
}

func (w *Worker) overviewOf(stored configstore.Connector, statuses map[int]statusstore.Status) ConnectorOverview {
	c := ConnectorOverview{
		Name: stored.Name, Class: w.classOf(stored.Config), Target: Running, Standing: standingOf(statuses[balance.Itself]), Tasks: []TaskOverview{},
	}
	for state, target := range targets {
		if target == stored.Target {
			c.Target = state
		}
	}
	for id := range stored.TaskSet().Count {
		c.Tasks = append(c.Tasks, TaskOverview{ID: id, Standing: standingOf(statuses[id])})
	}
	return c
}

func standingOf(s statusstore.Status) Standing {
	if s.State == "" || s.State == statusstore.Unassigned {
		return Standing{State: string(statusstore.Unassigned)}
	}
	standing := Standing{State: string(s.State), WorkerID: s.WorkerID}
	if s.Trace == "" {
		return standing
	}
	message := s.Trace
	if kind, rest, ok := strings.Cut(s.Trace, ": "); ok && !strings.Contains(kind, " ") {
		message = rest
	}
	cause, cure := examine.SplitCure(message)
	if s.State == statusstore.Running {
		standing.Trouble = &Trouble{"waiting", cause, cmp.Or(cure, "The task goes on by itself once the cause is gone")}
	} else {
		standing.Trouble = &Trouble{"failed", cause, cmp.Or(cure, "Remove the cause, and then restart it. Validating the configuration may tell how")}
	}
	return standing
}

// Add takes in what a worker has said of its tasks, but for those that have since moved.
func (o *Overview) Add(worker string, progress []TaskProgress) {
	for _, p := range progress {
		i, ok := slices.BinarySearchFunc(o.Connectors, p.Connector, func(c ConnectorOverview, name string) int { return strings.Compare(c.Name, name) })
		if ok && p.Task >= 0 && p.Task < len(o.Connectors[i].Tasks) && o.Connectors[i].Tasks[p.Task].WorkerID == worker {
			o.Connectors[i].Tasks[p.Task].Progress = &p.Progress
		}
	}
}
