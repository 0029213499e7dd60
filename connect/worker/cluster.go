package worker

import (
	"context"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

// A Cluster tells who is in a group, and what each has.
type Cluster struct {
	// Leader is the ID of one of Workers.
	Leader     string          `json:"leader"`
	Generation int32           `json:"generation"`
	Workers    []ClusterWorker `json:"workers"`
}

// A ClusterWorker is one worker of a [Cluster].
type ClusterWorker struct {
	// ID is the worker_id of statuses.
	ID         string   `json:"id"`
	Connectors []string `json:"connectors"`
	Tasks      []TaskID `json:"tasks"`
}

// Cluster returns the outcome of the latest rebalance.
func (w *Worker) Cluster(ctx context.Context) (cluster Cluster, err error) {
	err = w.asLeader(ctx, func(context.Context, *term) error {
		a, _ := w.seat.now()
		if a == nil || !a.Leads() {
			return errRebalancing
		}
		cluster = Cluster{Leader: w.env.WorkerID, Generation: a.Generation}
		for _, p := range a.Peers {
			one := ClusterWorker{ID: p.Worker, Connectors: []string{}, Tasks: []TaskID{}}
			for _, u := range a.Owners[p.Member].Units() {
				if u.Task == balance.Itself {
					one.Connectors = append(one.Connectors, u.Connector)
				} else {
					one.Tasks = append(one.Tasks, TaskID(u))
				}
			}
			cluster.Workers = append(cluster.Workers, one)
		}
		return nil
	})
	return cluster, err
}
