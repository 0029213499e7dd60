package worker_test

import (
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// takeOverAndBack moves a cluster from Connect to spoor and back, while rows
// are written all the time.
func takeOverAndBack(s *shop) {
	s.properties["value.converter.schemas.enable"] = "false"
	patient := maps.Clone(s.properties)
	patient["session.timeout.ms"] = "30000" // a JVM on a busy machine misses short ones
	java := testbed.StartWorker(s, testbed.WorkerOptions{Implementation: testbed.Connect, Properties: patient})
	config := s.db.ConnectorConfig()
	config["topic.creation.default.partitions"], config["topic.creation.default.replication.factor"] = "4", "1"
	java.Create(s, "shop", config)
	resting := s.db.ConnectorConfig()
	resting["slot.name"], resting["topic.prefix"] = s.db.Name+"_resting", "resting"
	java.Do(s, http.MethodPost, "/connectors", map[string]any{"name": "resting", "config": resting, "initial_state": "PAUSED"})
	s.db.AwaitStreaming(s, s.db.Name)
	stopWriting := s.keepWriting()
	s.awaitMoreRecords()

	spoor := testbed.NewWorker(s, testbed.WorkerOptions{Properties: s.properties})
	spoor.Launch(s)
	s.expectExit(spoor, "Java workers are still in this group")
	if !strings.Contains(spoor.Log(), java.URL) {
		s.Errorf("spoor has not named %s", java.URL)
	}

	java.Stop(s)
	configRecords := s.kafka.Count(s, s.properties["config.storage.topic"])
	spoor.Start(s)
	s.awaitOwner(spoor)
	spoor.AwaitState(s, "resting", "PAUSED")
	s.awaitMoreRecords()
	if now := s.kafka.Count(s, s.properties["config.storage.topic"]); now != configRecords {
		s.Errorf("the takeover has written %d records to the config topic", now-configRecords)
	}
	// So that Connect has to run tasks that spoor has stored.
	spoor.Do(s, http.MethodPatch, "/connectors/shop/config", map[string]string{"poll.interval.ms": "20"})
	spoor.Do(s, http.MethodPut, "/connectors/resting/stop", nil)
	s.awaitReply(spoor, "/connectors/shop/tasks", `"poll.interval.ms":"20"`)
	s.awaitMoreRecords()

	spoor.Stop(s)
	java.Start(s)
	s.awaitOwner(java)
	java.AwaitState(s, "resting", "STOPPED")
	s.awaitMoreRecords()
	s.expectEachWriteOnce(stopWriting())
}

const takeoverKeys = 16

// keepWriting numbers its writes from 1, and spreads them over a few keys. The
// function that it returns stops it, and says how many there were.
func (s *shop) keepWriting() (stop func() int) {
	s.db.Exec(s, "ALTER TABLE item ADD n int")
	var (
		conn    = s.db.Connect(s)
		done    = make(chan struct{})
		writing sync.WaitGroup
		n       int
	)
	writing.Go(func() {
		for pace := time.Tick(10 * time.Millisecond); ; n++ {
			select {
			case <-done:
				return
			case <-pace:
			}
			const upsert = "INSERT INTO item VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET n = excluded.n"
			if _, err := conn.Exec(s.Context(), upsert, n%takeoverKeys, n+1); err != nil {
				if s.Context().Err() == nil {
					s.Error(err)
				}
				return
			}
		}
	})
	stop = sync.OnceValue(func() int {
		close(done)
		writing.Wait()
		return n
	})
	s.Cleanup(func() { stop() })
	return stop
}

func (s *shop) awaitMoreRecords() {
	s.kafka.AwaitRecords(s, s.topic(), int(s.kafka.Count(s, s.topic()))+2*takeoverKeys)
}

var writeNumber = regexp.MustCompile(`"after":\{"id":\d+,"n":(\d+)\}`)

func (s *shop) expectEachWriteOnce(writes int) {
	const snapshotRows = 1
	seen, partitionOf, lastOf := map[int]int{}, map[string]int32{}, map[string]int{}
	records := s.kafka.AwaitRecords(s, s.topic(), snapshotRows+writes)
	for _, r := range records {
		key := string(r.Key)
		if p, ok := partitionOf[key]; ok && p != r.Partition {
			s.Fatalf("the key %s is in partitions %d and %d", key, p, r.Partition)
		}
		partitionOf[key] = r.Partition
		if match := writeNumber.FindSubmatch(r.Value); match != nil {
			n, _ := strconv.Atoi(string(match[1]))
			if seen[n]++; n <= lastOf[key] {
				s.Errorf("write %d follows write %d: %s", n, lastOf[key], r.Value)
			}
			lastOf[key] = n
		}
	}
	if len(seen) != writes || len(records) != snapshotRows+writes || len(partitionOf) != takeoverKeys {
		s.Errorf("%d writes to %d keys gave %d records, of %d writes and %d keys", writes, takeoverKeys, len(records), len(seen), len(partitionOf))
	}
}
