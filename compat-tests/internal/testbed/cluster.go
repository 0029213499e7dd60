package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Layout is who leads a cluster of spoor workers, and who has what.
type Layout struct {
	Leader  string
	Workers []struct {
		ID         string
		Connectors []string
		Tasks      []struct{ Connector string }
	}
}

// Layout returns the cluster as the worker sees it.
func (w *Worker) Layout() (layout Layout, err error) {
	err = w.get("/cluster", &layout)
	return layout, err
}

// Statuses returns the status of each connector that has one.
func (w *Worker) Statuses() (map[string]Status, error) {
	var expanded map[string]struct{ Status Status }
	err := w.get("/connectors?expand=status", &expanded)
	statuses := map[string]Status{}
	for name, connector := range expanded {
		statuses[name] = connector.Status
	}
	return statuses, err
}

func (w *Worker) get(path string, into any) error {
	reply, err := w.Try(http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	if reply.Status != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, reply)
	}
	return json.Unmarshal(reply.Body, into)
}

// Even returns nil if so many workers share so many connectors of one task, each
// with one owner, and none has two connectors or two tasks more than another.
func (l Layout) Even(workers, connectors int) error {
	var ofConnectors, ofTasks []int
	owned := 0
	for _, w := range l.Workers {
		ofConnectors, ofTasks = append(ofConnectors, len(w.Connectors)), append(ofTasks, len(w.Tasks))
		owned += len(w.Connectors) + len(w.Tasks)
	}
	uneven := func(counts []int) bool { return slices.Max(counts)-slices.Min(counts) > 1 }
	if len(l.Workers) != workers || owned != 2*connectors || len(l.TaskOwners()) != connectors || uneven(ofConnectors) || uneven(ofTasks) {
		return fmt.Errorf("%d connectors are not spread evenly over %d workers: %+v", connectors, workers, l)
	}
	return nil
}

// TaskOwners gives, for connectors of one task, the id of the worker that has it.
func (l Layout) TaskOwners() map[string]string {
	owners := map[string]string{}
	for _, w := range l.Workers {
		for _, task := range w.Tasks {
			owners[task.Connector] = w.ID
		}
	}
	return owners
}

// RunsOn reports whether the connector or one of its tasks shows RUNNING on a worker.
func (s Status) RunsOn(workerID string) bool {
	return slices.ContainsFunc(append([]State{s.Connector}, s.Tasks...), func(part State) bool {
		return part.State == "RUNNING" && part.WorkerID == workerID
	})
}

// A Group is a cluster of workers, as its coordinator knows it.
type Group struct {
	name   string
	client *kgo.Client
}

// Group returns the group of a group.id.
func (k *Kafka) Group(t T, name string) *Group {
	t.Helper()
	return &Group{name, k.Client(t)}
}

// Members gives what each member has said of itself, by member id. During a
// rebalance the coordinator tells only the ids.
func (g *Group) Members() (map[string]string, error) {
	ctx, cancel := patiently()
	defer cancel()
	describe := kmsg.NewPtrDescribeGroupsRequest()
	describe.Groups = []string{g.name}
	described, err := describe.RequestWith(ctx, g.client)
	if err != nil {
		return nil, err
	}
	members := map[string]string{}
	for _, m := range described.Groups[0].Members {
		members[m.MemberID] = string(m.ProtocolMetadata)
	}
	return members, kerr.ErrorForCode(described.Groups[0].ErrorCode)
}

// Evict takes the worker that advertises a URL out of the group, as the end of its
// session would.
func (g *Group) Evict(t T, url string) {
	t.Helper()
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = g.name
	Eventually(t, func() error {
		members, err := g.Members()
		for id, report := range members {
			if strings.Contains(report, url) {
				leave.Members = []kmsg.LeaveGroupRequestMember{{MemberID: id}}
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("%s is not in the group", url))
	})
	ctx, cancel := patiently()
	defer cancel()
	left, err := leave.RequestWith(ctx, g.client)
	must(t, err, "evict "+url)
	must(t, kerr.ErrorForCode(left.ErrorCode), "evict "+url)
}
