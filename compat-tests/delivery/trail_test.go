package delivery

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func (r *rig) expectNoTrail() {
	r.Helper()
	r.expectMetric("trail", 0)
	r.stop()
	if o := r.offset(); o["spoor_epoch"] != nil {
		r.Errorf("the offset names a trail: %s", o)
	}
	r.resume()
}

func (r *rig) expectNoDefaultTopics() {
	r.Helper()
	if topics := r.kafka.Topics(r); slices.Contains(topics, r.trailTopic()) || slices.Contains(topics, r.stateTopic()) {
		r.Errorf("topic %s or %s exists", r.trailTopic(), r.stateTopic())
	}
}

func TestTheTrailIsSwitchedOffAndOn(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.start(settings{"trail.mode": "off"})
	r.expectNoTrail()
	r.expectNoDefaultTopics()
	for _, mode := range []string{"required", "off", "auto"} {
		r.reconfigure(settings{"trail.mode": mode})
		r.insert(1)
		r.expectEachRowOnce()
	}
	r.expectMetric("trail", 1)
	r.expectTrail("[3]", "new epoch [5]")
}

func TestTheTrailsTopics(t *testing.T) {
	r := newRig(t, atLeastOnce)
	trail, state := r.db.Name+"-trail", r.db.Name+"-state"
	r.start(settings{"trail.topic": trail, "trail.state.topic": state})
	r.expectWholeTrail()
	r.expectNoDefaultTopics()
	r.awaitTopicSetting(trail, "cleanup.policy", "delete")
	r.awaitTopicSetting(trail, "retention.ms", "604800000")
	r.awaitTopicSetting(state, "cleanup.policy", "compact")

	// An operator's own retention stays until the connector names one.
	r.setTopicSetting(trail, "retention.ms", "86400000")
	r.reconfigure(settings{"poll.interval.ms": "1"})
	r.expectAllOnce()
	r.awaitTopicSetting(trail, "retention.ms", "86400000")
	r.reconfigure(settings{"trail.retention.ms": "-1"})
	r.awaitTopicSetting(trail, "retention.ms", "-1")
	r.expectAllOnce()
}

func TestK10TopicsThatWouldLoseStateAreRefused(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.worker = r.startWorker()
	for _, c := range []struct {
		setting, policy string
		partitions      int32
		cure            string
	}{
		{"trail.topic", "delete", 2, "must have exactly one"},
		{"trail.topic", "compact", 1, "set cleanup.policy=delete"},
		{"trail.state.topic", "compact", 2, "must have exactly one"},
		{"trail.state.topic", "compact,delete", 1, "set cleanup.policy=compact"},
		{"offsets.storage.topic", "delete", 1, "set cleanup.policy=compact"},
	} {
		name, config := testbed.UniqueName("unfit"), maps.Clone(r.config)
		r.kafka.CreateTopic(r, name, c.partitions, "cleanup.policy="+c.policy)
		config[c.setting] = name
		r.worker.Create(r, name, config)
		r.awaitTrace(name, "FAILED", "topic "+name, c.setting, c.cure)
	}
	if got := r.published(); len(got) > 0 {
		t.Errorf("the rows %v are published", got)
	}
}

func TestK10ALostTrailIsAnErrorWithACure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mode         string
		topic        func(*rig) string
		policyAnew   string
		whileRunning bool
		trailAfter   []string
	}{
		"trail deleted":               {exactlyOnce, (*rig).trailTopic, "", false, []string{"[3]"}},
		"trail created anew":          {atLeastOnce, (*rig).trailTopic, "delete", false, []string{"[3]"}},
		"trail deleted while running": {exactlyOnce, (*rig).trailTopic, "", true, []string{"[3]"}},
		"state deleted":               {atLeastOnce, (*rig).stateTopic, "", false, []string{"load [1]", "[2]", "new epoch [3]"}},
		"state created anew":          {exactlyOnce, (*rig).stateTopic, "compact", false, []string{"load [1]", "[2]", "new epoch [3]"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.mode)
			r.start(nil)
			if !c.whileRunning {
				r.stop()
			}
			r.kafka.DeleteTopic(r, c.topic(r))
			r.awaitTopic(c.topic(r), false)
			if c.policyAnew != "" {
				r.kafka.CreateTopic(r, c.topic(r), 1, "cleanup.policy="+c.policyAnew)
			}
			r.insert(1)
			r.resume()
			r.awaitFailure("has had a trail", c.topic(r), "PATCH its offset without the key spoor_epoch")
			r.expectNothingOfLastTransaction()

			r.patchOffset(func(o offset) { delete(o, "spoor_epoch") })
			r.expectEachRowOnce()
			r.expectTrail(c.trailAfter...)
		})
	}
}

func TestEpochs(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.start(nil)
		want := []string{"load [1]", "[2]"}
		goOn := func(transaction string) {
			r.Helper()
			r.insert(1)
			want = append(want, transaction)
			r.expectTrail(want...)
		}
		r.worker.Restart(r)
		goOn("[3]")
		r.patchOffset(func(offset) {})
		goOn("[4]")

		r.patchOffset(func(o offset) {
			r.insert(1)
			past := testbed.Query[string](r, r.db, "SELECT (pg_current_wal_flush_lsn() - '0/0')::text")
			o["lsn"], o["lsn_proc"], o["lsn_commit"] = []byte(past), []byte(past), []byte(past)
		})
		goOn("new epoch [6]")

		// This is what Debezium leaves of an offset.
		r.patchOffset(func(o offset) {
			for key := range o {
				if strings.HasPrefix(key, "spoor_") {
					delete(o, key)
				}
			}
		})
		goOn("new epoch [7]")

		r.stop()
		r.worker.Do(r, http.MethodDelete, "/connectors/shop/offsets", nil)
		r.resume()
		want = append(want, "new epoch load [1-7]")
		r.expectTrail(want...)
		goOn("[8]")
	})
}

func TestTwoConnectorsWithOnePrefix(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.db.Exec(r, "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
	r.start(settings{"table.include.list": "public.item"})
	second := maps.Clone(r.config)
	maps.Copy(second, settings{"table.include.list": "public.other", "slot.name": r.db.Name + "_other", "trail.mode": "required"})
	r.worker.Create(r, "second", second)
	r.awaitTrace("second", "FAILED", "belongs to connector shop", "trail.topic and trail.state.topic")

	rows := 0
	expectTrailMetric := func(want float64, changes settings) {
		t.Helper()
		r.worker.Do(r, http.MethodPut, "/connectors/second/stop", nil)
		r.worker.AwaitState(r, "second", "STOPPED")
		r.worker.Do(r, http.MethodPatch, "/connectors/second/config", changes)
		if rows++; rows > 1 {
			r.db.Exec(r, "INSERT INTO other VALUES ($1)", rows)
		}
		r.worker.Do(r, http.MethodPut, "/connectors/second/resume", nil)
		r.kafka.AwaitRecords(r, r.db.Name+".public.other", rows)
		if got := r.metric("second", "trail"); got != want {
			t.Errorf("with %v, spoor_task_trail is %v", changes, got)
		}
	}
	expectTrailMetric(0, settings{"trail.mode": "auto"})
	expectTrailMetric(1, settings{"trail.topic": r.db.Name + "-trail", "trail.state.topic": r.db.Name + "-state"})
	r.expectAllOnce()
}
