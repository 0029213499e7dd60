package worker_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func killAndBack(s *shop) {
	w := s.startWorker()
	s.capture(w)
	other := s.db.ConnectorConfig()
	other["slot.name"], other["topic.prefix"] = s.db.Name+"_other", "other"
	w.Do(s, http.MethodPost, "/connectors", map[string]any{"name": "resting", "config": other, "initial_state": "STOPPED"})
	s.awaitOffsetOfLastRow(w)
	before := w.Do(s, http.MethodGet, "/connectors?expand=info", nil)

	w.Kill(s)
	s.insert()
	w.Start(s)
	s.expectEachRowOnce()
	w.AwaitState(s, "resting", "STOPPED")
	if after := w.Do(s, http.MethodGet, "/connectors?expand=info", nil); string(after.Body) != string(before.Body) {
		s.Errorf("the connectors were %s, and are %s", before, after)
	}
	s.awaitReply(w, "/connectors/shop/topics", s.topic())
}

func cleanStop(s *shop) {
	w := s.startWorker()
	s.capture(w)
	w.Stop(s)

	last := map[string]string{}
	for _, r := range s.kafka.Read(s, s.properties["status.storage.topic"]) {
		last[string(r.Key)] = string(r.Value)
	}
	for _, key := range []string{"status-connector-shop", "status-task-shop-0"} {
		if !strings.Contains(last[key], `"state":"UNASSIGNED"`) {
			s.Errorf("%s is %s", key, last[key])
		}
	}
	groups, err := s.kafka.Admin(s).DescribeGroups(s.Context(), s.properties["group.id"])
	if members := groups[s.properties["group.id"]].Members; err != nil || len(members) > 0 {
		s.Errorf("the group has the members %v, %v", members, err)
	}

	s.insert()
	w.Start(s)
	s.expectEachRowOnce()
}

func standbyTakesOver(s *shop) {
	first := s.startWorker()
	s.capture(first)
	second := s.startWorker()
	s.awaitOwner(first)

	first.Stop(s)
	s.insert()
	s.awaitOwner(second)
	s.expectEachRowOnce()

	first.Start(s)
	s.awaitOffsetOfLastRow(second)
	second.Kill(s)
	s.insert()
	s.awaitOwner(first)
	s.expectEachRowOnce()
}

func brokerAway(s *shop) {
	running := s.startWorker()
	s.capture(running)
	s.awaitOffsetOfLastRow(running)

	s.kafka.Brokers[0].Stop(s)
	starting := testbed.NewWorker(s, testbed.WorkerOptions{Properties: s.kafka.WorkerProperties()})
	starting.Launch(s)
	starting.AwaitLog(s, "Waiting for Kafka")
	if reply := starting.Call(s, http.MethodGet, "/health", nil); reply.Status != http.StatusServiceUnavailable {
		s.Errorf("a worker that has no broker yet answers %s", reply)
	}
	s.awaitReply(running, "/health", `"unhealthy"`)
	s.awaitReply(running, "/connectors/shop/tasks/0/status", "UNASSIGNED")
	s.insert()

	s.kafka.Brokers[0].Start(s)
	starting.AwaitReady(s)
	s.awaitOwner(running)
	s.expectEachRowOnce()
}

func badInternalTopics(s *shop) {
	admin := s.kafka.Admin(s)
	for name, c := range map[string]struct {
		partitions int32
		policy     string
	}{"wide": {2, "compact"}, "expiring": {1, "compact,delete"}} {
		if _, err := admin.CreateTopic(s.Context(), c.partitions, 1, map[string]*string{"cleanup.policy": &c.policy}, s.db.Name+name); err != nil {
			s.Fatal(err)
		}
	}
	for _, c := range [][3]string{
		{"config.storage.topic", s.db.Name + "wide", "has 2 partitions"},
		{"offset.storage.topic", s.db.Name + "expiring", "set cleanup.policy=compact"},
		{"status.storage.replication.factor", "3", "set status.storage.replication.factor"},
		{"internal.topics.automatic.creation.enable", "false", "it does not exist"},
	} {
		properties := s.kafka.WorkerProperties()
		properties[c[0]] = c[1]
		w := testbed.NewWorker(s, testbed.WorkerOptions{Properties: properties})
		w.Launch(s)
		s.expectExit(w, c[2])
	}
}

func metrics(s *shop) {
	w := s.startWorker()
	s.capture(w)
	var bytes int
	for _, r := range s.kafka.Read(s, s.topic()) {
		bytes += len(r.Key) + len(r.Value)
		for _, h := range r.Headers {
			bytes += len(h.Key) + len(h.Value)
		}
	}
	const task = `{connector="shop",task="0"} `
	s.awaitReply(w, "/metrics", "spoor_worker_healthy 1\n", "spoor_task_records_written_total"+task+"2\n",
		fmt.Sprintf("spoor_task_written_bytes_total%s%d\n", task, bytes), "spoor_task_lag_seconds"+task, "spoor_task_seconds_since_progress"+task,
		`spoor_task_state{connector="shop",state="running",task="0"} 1`, "process_resident_memory_bytes")
	w.Do(s, http.MethodPut, "/connectors/shop/pause", nil)
	s.awaitReply(w, "/metrics", `spoor_connector_state{connector="shop",state="paused"} 1`, `spoor_task_state{connector="shop",state="running",task="0"} 0`)
}
