package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
)

func TestAConnectorsLife(t *testing.T) {
	m, ctx := newBed(t).start(nil), t.Context()
	m.create("c", counting())
	m.awaitOffset("c", 3)
	m.eventually("the topic is tracked", func() bool {
		topics, _ := m.Topics(ctx, "c")
		return slices.Equal(topics, []string{"numbers"})
	})

	m.must(m.SetState(ctx, "c", Paused))
	m.awaitStates("c", "PAUSED PAUSED")
	_, err := m.Patch(ctx, "c", map[string]*string{"count": new("5")})
	m.must(err)
	m.expectNumbers("numbers", "1 2 3")
	m.must(m.SetState(ctx, "c", Running))
	m.awaitOffset("c", 5)

	back := []offsets.Entry{{Partition: counterPartition, Offset: offsets.Offset{"n": int64(4)}}}
	expectError(t, m.AlterOffsets(ctx, "c", back), ErrInvalid, "STOPPED")
	m.must(m.SetState(ctx, "c", Stopped))
	expectError(t, m.AlterOffsets(ctx, "c", []offsets.Entry{{Offset: offsets.Offset{"n": int64(-1)}}}), ErrInvalid, "the earliest position is 0")
	m.must(m.AlterOffsets(ctx, "c", back))
	m.awaitStates("c", "STOPPED")
	m.must(m.SetState(ctx, "c", Running))
	m.awaitOffset("c", 5)
	m.expectNumbers("numbers", "1 2 3 4 5 5")

	m.must(m.Delete(ctx, "c"))
	if topics, _ := m.Topics(ctx, "c"); m.source.tasks() > 0 || len(topics) > 0 {
		t.Errorf("%d tasks and the topics %v are left", m.source.tasks(), topics)
	}
	_, err = m.TaskStatus(ctx, "c", 0)
	expectError(t, err, ErrNotFound, "c-0")
}

func TestAFailedTaskStaysFailedUntilItIsRestarted(t *testing.T) {
	m := newBed(t).start(nil)
	for name, want := range map[string]string{"fail": "TaskError: the log is gone", "panic": "TaskError: panic: in the task"} {
		m.create(name, counting("then", name))
		if trace := m.awaitStates(name, "RUNNING FAILED").Tasks[0].Trace; !strings.HasPrefix(trace, want) {
			t.Errorf("the trace is %q", trace)
		}
	}
	starts := func() int { return strings.Count(m.log.String(), `"Starting the task" connector=fail`) }
	_, err := m.Restart(t.Context(), "fail", RestartOptions{})
	if m.must(err); starts() != 1 {
		t.Errorf("a restart of the connector alone has started its task %d times", starts())
	}
	status, err := m.Restart(t.Context(), "fail", RestartOptions{IncludeTasks: true, OnlyFailed: true})
	if m.must(err); status.Connector.State != "RUNNING" || status.Tasks[0].State != "RESTARTING" {
		t.Errorf("the restart gave %+v", status)
	}
	m.eventually("the task has started again", func() bool { return starts() == 2 })
	m.must(m.RestartTask(t.Context(), "fail", 0))
	m.eventually("the task has started again", func() bool { return starts() == 3 })
}

func TestStuckPluginsHoldUpNothingElse(t *testing.T) {
	m := newBed(t).start(config{"task.shutdown.graceful.timeout.ms": "200", "offset.flush.timeout.ms": "200"})
	m.create("stuck", counting("then", "hang"))
	m.awaitOffset("stuck", 3)
	ctx, giveUp := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	calls.Go(func() {
		_, err := m.Create(ctx, "slow", counting("validation", "hang"), "")
		expectError(t, err, context.Canceled, "")
	})
	calls.Go(func() {
		if err := m.Delete(t.Context(), "stuck"); err != nil {
			t.Error(err)
		}
	})
	m.create("fine", counting())
	m.awaitStates("fine", "RUNNING RUNNING")
	_, err := m.Create(ctx, "wild", counting("validation", "panic"), "")
	expectError(t, err, nil, "A plugin has panicked: in validation")
	giveUp()
	calls.Wait()
	if all, _ := m.Connectors(t.Context()); len(all) != 1 || !strings.Contains(m.log.String(), "left behind") {
		t.Errorf("the connectors are %v", all)
	}
}

func TestValidationEndsInTime(t *testing.T) {
	m, began := newBed(t).start(nil), time.Now()
	_, err := m.Create(t.Context(), "slow", counting("validation", "hang"), "")
	expectError(t, err, ErrInvalid, "did not finish its checks")
	if took := time.Since(began); took >= 10*time.Second {
		t.Errorf("it took %v", took)
	}
}

func TestPatchesAtTheSameTimeAllCount(t *testing.T) {
	m := newBed(t).start(nil)
	m.create("c", counting())
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() {
			if _, err := m.Patch(t.Context(), "c", map[string]*string{fmt.Sprint("key", i): new("set")}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	if info, _ := m.Connector(t.Context(), "c"); len(info.Config) != 2+8 {
		t.Errorf("the configuration is %v", info.Config)
	}
}

func TestSecretsAreReadAfreshAndShownNowhere(t *testing.T) {
	b, dir := newBed(t), t.TempDir()
	rotate := func(secret string) {
		b.must(os.WriteFile(filepath.Join(dir, "next"), []byte(secret), 0o600))
		b.must(os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "pw")))
	}
	rotate("sesame-old")
	m := b.start(config{"config.providers": "dir", "config.providers.dir.class": "org.apache.kafka.common.config.provider.DirectoryConfigProvider"})
	m.source.locked(func() { m.source.password = "sesame-new" })
	written := "${dir:" + dir + ":pw}"
	m.create("c", counting("password", written))
	m.eventually("the status says why the task waits", func() bool {
		task, _ := m.TaskStatus(t.Context(), "c", 0)
		return task.State == "RUNNING" && task.Trace == "Waiting: the password "+written+" is wrong"
	})
	rotate("sesame-new")
	m.awaitOffset("c", 3)
	m.eventually("the trace is gone", func() bool {
		task, _ := m.TaskStatus(t.Context(), "c", 0)
		return task.Trace == ""
	})

	validation, err := m.Validate(t.Context(), "Counter", counting("name", "c", "tasks.max", written))
	if m.must(err); validation.ErrorCount != 1 {
		t.Errorf("%d errors", validation.ErrorCount)
	}
	m.must(m.stop())
	for place, text := range map[string]string{
		"config topic": b.read("config"), "status topic": b.read("status"), "log": m.log.String(), "validation": fmt.Sprint(validation),
	} {
		if strings.Contains(text, "sesame") {
			t.Errorf("the %s has a secret:\n%s", place, text)
		}
	}
}

func TestAConnectorsOwnOffsetTopic(t *testing.T) {
	b := newBed(t)
	// In the order of a user's PATCH, and not that of a task.
	b.seed("offset", `["c",{"database":"d","server":"s"}] {"n":2}`)
	m := b.start(nil)
	m.create("c", counting("offsets.storage.topic", "own"))
	m.awaitOffset("c", 3)
	m.must(m.SetState(t.Context(), "c", Stopped))
	m.awaitStates("c", "STOPPED")
	b.expectNumbers("numbers", "3")
	for _, topic := range []string{"own", "offset"} {
		if got := b.read(topic); !strings.HasSuffix(got, `["c",{"server":"s","database":"d"}]={"n":3}`) {
			t.Errorf("topic %s holds %s", topic, got)
		}
	}
	m.must(m.ResetOffsets(t.Context(), "c"))
	if entries, err := m.Offsets(t.Context(), "c"); err != nil || len(entries) > 0 {
		t.Errorf("after a reset the offsets are %v, %v", entries, err)
	}
}

func TestTransformsAndConvertersComeFromTheConnector(t *testing.T) {
	m := newBed(t).start(nil)
	m.create("c", counting("count", "1", "value.converter", "org.apache.kafka.connect.json.JsonConverter",
		"transforms", "skipped, route", "predicates", "dead", "predicates.dead.type", "RecordIsTombstone",
		"transforms.skipped.type", "RegexRouter", "transforms.skipped.regex", ".*", "transforms.skipped.replacement", "wrong",
		"transforms.skipped.predicate", "dead",
		"transforms.route.type", "RegexRouter", "transforms.route.regex", "(.*)", "transforms.route.replacement", "all-$1",
		"transforms.route.predicate", "dead", "transforms.route.negate", "true"))
	m.awaitOffset("c", 1)
	// With schemas, since the worker's settings do not go with another converter.
	m.expectNumbers("all-numbers", `{"schema":{"type":"int64","optional":false},"payload":1}`)
}

func TestWhatTheConfigTopicCannotHoldIsRefused(t *testing.T) {
	m := newBed(t).start(nil)
	_, _, err := m.Put(t.Context(), "caf\xe9", counting())
	expectError(t, err, ErrInvalid, "not UTF-8")
	_, _, err = m.Put(t.Context(), "c", counting("note", strings.Repeat("<", 200_000)))
	expectError(t, err, ErrInvalid, "bytes in the config topic")
}

func TestATargetLeftByAnUnfinishedCreateDoesNotStopTheNext(t *testing.T) {
	b := newBed(t)
	m := b.start(nil)
	b.must(m.env.Configs.Update(t.Context(), func() ([]topiclog.Record, error) {
		return []topiclog.Record{configstore.TargetRecord("c", configstore.Stopped)}, nil
	}))
	m.create("c", counting("count", "1"))
	m.awaitOffset("c", 1)
}
