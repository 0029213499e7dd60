package worker

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestASecondWorkerTakesOver(t *testing.T) {
	b := newBed(t)
	first := b.start(nil)
	first.create("c", counting())
	first.awaitOffset("c", 3)

	second := b.start(nil)
	second.awaitStates("c", "RUNNING RUNNING")
	if leader, _ := errors.AsType[*ElsewhereError](second.Delete(t.Context(), "c")); leader == nil || leader.URL != "http://127.0.0.1:1" {
		t.Errorf("the second worker names the leader %v", leader)
	}
	if n := strings.Count(first.log.String(), "Starting the task"); n != 1 || second.source.tasks() > 0 {
		t.Errorf("the leader has started its task %d times, and the second worker runs %d", n, second.source.tasks())
	}

	b.must(first.stop())
	b.eventually("the second worker has the task", func() bool {
		task, _ := second.TaskStatus(t.Context(), "c", 0)
		return task.State == "RUNNING" && task.WorkerID == "127.0.0.1:2"
	})
	_, _, err := second.Put(t.Context(), "c", counting("count", "4"))
	b.must(err)
	second.awaitOffset("c", 4)
	b.expectNumbers("numbers", "1 2 3 4")
}

func TestAWorkerThatIsCutOffStopsItsTasksAndComesBack(t *testing.T) {
	b := newBed(t)
	m := b.start(config{"session.timeout.ms": "1500"})
	m.create("c", counting())
	m.awaitOffset("c", 3)

	var cut atomic.Bool
	cut.Store(true)
	for _, key := range []kmsg.Key{kmsg.Heartbeat, kmsg.JoinGroup} {
		b.cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			b.cluster.KeepControl()
			return nil, errors.New("cut off"), cut.Load()
		})
	}
	m.awaitStates("c", "UNASSIGNED UNASSIGNED")
	if m.source.tasks() > 0 || m.Health() == nil {
		t.Errorf("without a session %d tasks run, and the health is %v", m.source.tasks(), m.Health())
	}
	cut.Store(false)
	m.awaitStates("c", "RUNNING RUNNING")
	m.must(m.Health())
	b.expectNumbers("numbers", "1 2 3")
}

func TestTakingOverJavasTopics(t *testing.T) {
	b := newBed(t)
	const ours = `"connector.class":"org.example.CounterConnector"`
	b.seed("config",
		fmt.Sprintf(`session-key {"key":"%s=","algorithm":"HmacSHA256","creation-timestamp":%d}`, strings.Repeat("A", 43), time.Now().UnixMilli()),
		`connector-on {"properties":{"name":"on",`+ours+`}}`,
		`task-on-0 {"properties":{"name":"on",`+ours+`,"task.class":"org.example.CounterTask","task.id":"0"}}`,
		`commit-on {"tasks":1}`,
		`restart-connector-on {"include-tasks":true,"only-failed":false}`,
		`logger-cluster-root {"level":"OFF"}`,
		`connector-paused {"properties":{"name":"paused",`+ours+`}}`,
		`task-paused-0 {"properties":{"name":"paused",`+ours+`,"task.class":"org.example.CounterTask"}}`,
		`commit-paused {"tasks":1}`,
		`target-state-paused {"state":"PAUSED"}`,
		`connector-stopped {"properties":{"name":"stopped",`+ours+`}}`,
		`target-state-stopped {"state":"PAUSED","state.v2":"STOPPED"}`,
		`connector-sink {"properties":{"name":"sink","connector.class":"org.example.JdbcSink","topics":"t"}}`,
		`task-sink-0 {"properties":{"task.class":"org.example.JdbcSinkTask"}}`,
		`commit-sink {"tasks":1}`,
		`connector-exact {"properties":{"name":"exact",`+ours+`,"exactly.once.support":"required"}}`,
	)
	const javas = ` {"state":"RUNNING","trace":null,"worker_id":"java:8083","generation":90}`
	b.seed("status", "status-task-on-0"+javas, "status-task-on-1"+javas, "status-task-sink-0"+javas, "status-task-deleted-0"+javas)
	b.seed("offset", `["on",{"server":"s","database":"d"}] {"n":1}`)
	aborted := b.newClient(kgo.TransactionalID("g-on-0"))
	b.must(aborted.BeginTransaction())
	b.must(aborted.ProduceSync(t.Context(), &kgo.Record{Topic: "offset", Key: []byte(`["on",{"server":"s","database":"d"}]`), Value: []byte(`{"n":2}`)}).FirstErr())
	b.must(aborted.EndTransaction(t.Context(), kgo.TryAbort))
	before := b.read("config")

	m := b.start(nil)
	m.awaitOffset("on", 3)
	m.awaitStates("on", "RUNNING RUNNING")
	m.awaitStates("paused", "PAUSED PAUSED")
	m.awaitStates("stopped", "STOPPED")
	if sink := m.awaitStates("sink", "FAILED FAILED"); sink.Type != "unknown" || !strings.Contains(sink.Connector.Trace, "only the source connectors") {
		t.Errorf("the sink shows %+v", sink)
	}
	if trace := m.awaitStates("exact", "FAILED").Connector.Trace; !strings.HasPrefix(trace, "ConfigError: ") || !strings.Contains(trace, "exactly-once source support") {
		t.Errorf("the trace is %q", trace)
	}
	b.eventually("the status of a deleted connector is gone", func() bool {
		_, err := m.TaskStatus(t.Context(), "deleted", 0)
		return errors.Is(err, ErrNotFound)
	})
	b.must(m.stop())
	b.expectNumbers("numbers", "2 3")
	if after := b.read("config"); after != before {
		t.Errorf("the config topic has gained%s", strings.TrimPrefix(after, before))
	}
	if n := strings.Count(m.log.String(), `"Starting the task" connector=on`); n != 1 {
		t.Errorf("old restart or logger records were acted on: the log shows %d starts", n)
	}
}

func TestJavaWorkersInTheGroupAreNamed(t *testing.T) {
	b := newBed(t)
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType, join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = "g", "connect", 60000, 60000
	metadata := kmsg.ConnectMemberMetadata{Version: 2, URL: "http://java-1:8083/"}
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "sessioned", Metadata: metadata.AppendTo(nil)}}
	joined, err := join.RequestWith(t.Context(), b.client)
	if b.must(err); joined.ErrorCode == kerr.MemberIDRequired.Code {
		join.MemberID = joined.MemberID
		joined, err = join.RequestWith(t.Context(), b.client)
		b.must(err)
	}
	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.MemberID, sync.Generation = "g", joined.MemberID, joined.Generation
	_, err = sync.RequestWith(t.Context(), b.client)
	b.must(err)

	err = b.launch(config{"session.timeout.ms": "100"}).wait()
	expectError(t, err, nil, "Java workers are still in this group")
	expectError(t, err, nil, "http://java-1:8083/")
	if topics, err := kadm.NewClient(b.client).ListTopics(t.Context()); err != nil || len(topics) > 0 {
		t.Errorf("the topics are %v, %v", topics.Names(), err)
	}
}

func TestAnUnreadableOffsetHoldsItsTaskUp(t *testing.T) {
	b := newBed(t)
	b.seed("offset", `["c",{"server":"s","database":"d"}] {"n":1}`, `["c",{"server":"s","database":"d"}] {"n":`)
	m := b.start(nil)
	m.create("c", counting())
	b.eventually("the status gives the cure", func() bool {
		task, _ := m.TaskStatus(t.Context(), "c", 0)
		return strings.Contains(task.Trace, "PATCH or DELETE its offsets")
	})
	b.expectNumbers("numbers", "")
	b.must(m.SetState(t.Context(), "c", Stopped))
	b.must(m.ResetOffsets(t.Context(), "c"))
	b.must(m.SetState(t.Context(), "c", Running))
	m.awaitOffset("c", 3)
}
