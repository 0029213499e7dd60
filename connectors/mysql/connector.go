// Package mysql streams the changes of a MySQL or MariaDB server from its
// binlog, under the class names and the settings of Debezium's connectors.
//
// A task looks at the stored offset and the server, and decides how to start
// (start.go). It reads the tables if it must (snapshot.go), at a known place in
// the log (seam.go), then follows the log (stream.go). The log does not name a
// row's columns, so the task follows the DDL in it too (statements.go), and keeps
// the definitions that its offset needs (definitions.go).
//
// This package is not for users, and may change in any release.
package mysql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
	"github.com/spoorcdc/spoor/offsets"
)

// Connectors returns the plugins for MySQL and for MariaDB. They differ in names
// and in a few settings; either reads either server.
func Connectors() []connect.Plugin { return []connect.Plugin{forMySQL, forMariaDB} }

type connector struct {
	flavor conn.Flavor
	// name is what events have in source.connector.
	name, class string
	settings    func() *connect.Settings
}

var (
	forMySQL = &connector{conn.MySQL, "mysql", "io.debezium.connector.mysql.MySqlConnector",
		sync.OnceValue(func() *connect.Settings { return allSettings(conn.MySQL) })}
	forMariaDB = &connector{conn.MariaDB, "mariadb", "io.debezium.connector.mariadb.MariaDbConnector",
		sync.OnceValue(func() *connect.Settings { return allSettings(conn.MariaDB) })}

	_ connect.Connector     = forMySQL
	_ connect.Validator     = forMySQL
	_ connect.OffsetChecker = forMySQL
	_ connect.Leaver        = forMySQL
	_ tabular.Chronicler    = forMySQL
)

func (c *connector) Info() connect.Info {
	return connect.Info{Class: c.class, Version: capture.Version, Settings: c.settings()}
}

// TaskConfigs gives one task whatever tasks.max is, since a server has one log.
func (c *connector) TaskConfigs(connect.Config, int) ([]map[string]string, error) {
	return []map[string]string{{"task.class": c.class + "Task"}}, nil
}

func (c *connector) NewTask(cfg connect.Config, log *slog.Logger) (connect.Task, error) {
	t, problems := c.newTask(cfg, log)
	return t, connect.Failure(problems)
}

func (c *connector) newTask(cfg connect.Config, log *slog.Logger) (*task, []connect.Problem) {
	t := &task{
		cfg: cfg, log: log, flavor: c.flavor, mode: modeOf(cfg),
		partition: offsets.Partition{"server": capture.TopicPrefix.Get(cfg)}, sourceBlock: sourceSchema(c.name),
	}
	var problems [6][]connect.Problem
	t.rules, problems[0] = capture.NewRules(cfg, c.name, log)
	t.databases, problems[1] = databaseLists.Get(cfg)
	t.sources, problems[2] = sourceFilter(cfg)
	t.definitions.topic, problems[3] = schemahistory.NewTopic[history.Position, history.Effect](cfg)
	problems[4] = mytypes.Check(cfg)
	lists := reload.ListsOf(t.rules)
	lists.Databases = t.databases
	t.reloads, problems[5] = reload.New(cfg, lists, log)
	t.schemaEvents = t.rules.SchemaChangeShape(t.sourceBlock)
	return t, slices.Concat(problems[:]...)
}

// Validate also logs in, as Debezium does, so that a wrong address or password
// shows when the connector is created.
func (c *connector) Validate(ctx context.Context, cfg connect.Config) []connect.Problem {
	t, problems := c.newTask(cfg, slog.New(slog.DiscardHandler))
	if connect.Failure(problems) != nil {
		return problems
	}
	ctx, cancel := context.WithTimeout(ctx, capture.ValidationTimeout.Get(cfg))
	defer cancel()
	if err := t.open(ctx); err != nil {
		message := err.Error()
		if refusal, ok := errors.AsType[*conn.Error](err); ok && refusal.Code == conn.CodeLoginDenied {
			message = refusal.Message
		}
		return append(problems, connect.Problem{Key: "database.hostname", Message: "Unable to connect: " + message})
	}
	t.close()
	return problems
}

// CheckOffsets refuses a position that the server cannot replay from.
func (c *connector) CheckOffsets(ctx context.Context, cfg connect.Config, entries []offsets.Entry) error {
	t, _ := c.newTask(cfg, slog.New(slog.DiscardHandler))
	return capture.CheckOffsets(entries, t.partition, func(o offsets.Offset) error {
		stored, err := t.parseOffset(o)
		if err != nil {
			return err
		}
		return t.checkReplay(ctx, stored)
	})
}

func (t *task) checkReplay(ctx context.Context, stored *storedOffset) error {
	if !t.mode.Streams || stored.snapshotting {
		return nil
	}
	err := t.open(ctx)
	if err == nil {
		defer t.close()
		t.server, err = t.inspect(ctx)
	}
	if err != nil {
		return fmt.Errorf("the offset cannot be checked against the binlog: %w", err)
	}
	if gap, _ := t.server.gap(stored); gap != "" {
		return errors.New("the source cannot replay from this offset: " + gap)
	}
	return nil
}

// Chronicle says where the history of DDL is.
func (*connector) Chronicle(cfg connect.Config) (tabular.Chronicle, error) {
	return schemahistory.Chronicle(cfg, includeSchemaChanges)
}

// Remains has nothing on the server, which keeps no binlog for a connector.
func (*connector) Remains(_ context.Context, cfg connect.Config, others []connect.Config) []connect.Remnant {
	return schemahistory.Remains(cfg, others)
}
