// Package replicator copies topics from another Kafka cluster, byte for byte and
// partition for partition.
//
// Every task lists the source's topics (selection.go, source.go) and takes up the
// partitions that fall to it (discover.go). It reads them without a consumer group
// (task.go), puts the records into batches (copier.go), and gives those in a schema
// registry's wire format the target's ids (schemas.go).
//
// This package is not for users, and may change in any release.
package replicator

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

const class = "io.spoor.connector.replicator.ReplicatorConnector"

// Connector returns the plugin.
func Connector() connect.Plugin { return connector{} }

type connector struct{}

var (
	_ connect.Connector     = connector{}
	_ connect.Validator     = connector{}
	_ connect.OffsetChecker = connector{}
)

func (connector) Info() connect.Info {
	return connect.Info{Class: class, Version: "1", Settings: settings}
}

func (connector) TaskConfigs(_ connect.Config, maxTasks int) ([]map[string]string, error) {
	if maxTasks > mostTasks {
		return nil, errors.New("set tasks.max to at most " + strconv.Itoa(mostTasks) + "; the replicator runs that many tasks, whatever the number of partitions")
	}
	configs := make([]map[string]string, maxTasks)
	for i := range configs {
		configs[i] = map[string]string{"task.class": class + "Task", taskID.Name(): strconv.Itoa(i), taskCount.Name(): strconv.Itoa(maxTasks)}
	}
	return configs, nil
}

func (connector) NewTask(cfg connect.Config, log *slog.Logger) (connect.Task, error) {
	t, problems := newTask(cfg, log)
	return t, connect.Failure(problems)
}

// Validate asks no server, since a task waits for those that are away.
func (connector) Validate(_ context.Context, cfg connect.Config) []connect.Problem {
	_, problems := newTask(cfg, slog.New(slog.DiscardHandler))
	if strings.TrimSpace(cfg.Raw()["processor"]) != "" {
		problems = append(problems, invalid("processor", "A processor gets a database's operations, so copied records would pass it by; remove it, or use transforms"))
	}
	if strings.TrimSpace(cfg.Raw()["rest.proxy.url"]) != "" {
		problems = append(problems, invalid("rest.proxy.url", "A REST proxy keeps only each key's order, and a copy must keep each partition's; remove it"))
	}
	if strings.EqualFold(strings.TrimSpace(cfg.Raw()["oversize.handling.mode"]), "truncate") {
		problems = append(problems, invalid("oversize.handling.mode", "A copied record is bytes, and has no strings to cut; remove it, and raise producer.override.max.request.size and the topic's max.message.bytes"))
	}
	return problems
}

func (connector) CheckOffsets(_ context.Context, _ connect.Config, entries []offsets.Entry) error {
	for _, e := range entries {
		if e.Offset == nil {
			continue
		}
		topic, _ := e.Partition["topic"].(string)
		if n, ok := e.Partition["partition"].(int64); !ok || n < 0 || topic == "" || len(e.Partition) != 2 {
			return errors.New(`the connector would never read this offset; its partitions are as {"topic":"orders","partition":0}`)
		}
		if _, err := parsePosition(e.Offset); err != nil {
			return err
		}
	}
	return nil
}
