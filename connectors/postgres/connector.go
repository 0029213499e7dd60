// Package postgres streams the changes of a PostgreSQL database through
// pgoutput, under the class name and the settings of Debezium's connector.
//
// A task looks at the stored offset and the slot, and decides how to start
// (start.go). It reads the tables if it must (snapshot.go), then follows the
// log (stream.go). Both decode rows with one plan per table (table.go). The
// slot is confirmed only up to an offset that Kafka has stored (feedback.go).
//
// This package is not for users, and may change in any release.
package postgres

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
	"github.com/spoorcdc/spoor/offsets"
)

const (
	class = "io.debezium.connector.postgresql.PostgresConnector"
	// sourceName is what events have in source.connector.
	sourceName = "postgresql"
)

// Connector returns the plugin.
func Connector() connect.Plugin { return connector{} }

type connector struct{}

var (
	_ connect.Connector     = connector{}
	_ connect.Validator     = connector{}
	_ connect.OffsetChecker = connector{}
	_ tabular.Chronicler    = connector{}

	settings = sync.OnceValue(allSettings)
)

func (connector) Info() connect.Info {
	return connect.Info{Class: class, Version: capture.Version, Settings: settings()}
}

// TaskConfigs gives one task whatever tasks.max is, since a database has one log.
func (connector) TaskConfigs(connect.Config, int) ([]map[string]string, error) {
	return []map[string]string{{"task.class": class + "Task"}}, nil
}

func (connector) NewTask(cfg connect.Config, log *slog.Logger) (connect.Task, error) {
	t, problems := newTask(cfg, log)
	return t, connect.Failure(problems)
}

func newTask(cfg connect.Config, log *slog.Logger) (*task, []connect.Problem) {
	t := &task{cfg: cfg, log: log, partition: offsets.Partition{"server": capture.TopicPrefix.Get(cfg)}}
	var problems [4][]connect.Problem
	t.rules, problems[0] = capture.NewRules(cfg, sourceName, log)
	t.messages, problems[1] = messageLists.Get(cfg)
	t.reselect, problems[2] = parseReselect(cfg)
	t.reloads, problems[3] = reload.New(cfg, reload.ListsOf(t.rules), log)
	return t, slices.Concat(problems[:]...)
}

// Validate also logs in, as Debezium does, so that a wrong address or password
// shows when the connector is created.
func (connector) Validate(ctx context.Context, cfg connect.Config) []connect.Problem {
	_, problems := newTask(cfg, slog.New(slog.DiscardHandler))
	if connect.Failure(problems) != nil {
		return problems
	}
	ctx, cancel := context.WithTimeout(ctx, capture.ValidationTimeout.Get(cfg))
	defer cancel()
	db, err := openSQL(ctx, cfg)
	if err != nil {
		return append(problems, connect.Problem{Key: hostname.Name(), Message: "Error while validating connector config: " + err.Error()})
	}
	closeConn(db.PgConn())
	return problems
}

// CheckOffsets refuses a position that the slot cannot replay from. The server
// would start at the slot's own position instead, and say nothing.
func (connector) CheckOffsets(ctx context.Context, cfg connect.Config, entries []offsets.Entry) error {
	t, _ := newTask(cfg, slog.New(slog.DiscardHandler))
	return capture.CheckOffsets(entries, t.partition, func(o offsets.Offset) error {
		stored, err := parseOffset(o)
		if err != nil {
			return err
		}
		return t.checkReplay(ctx, stored)
	})
}

func (t *task) checkReplay(ctx context.Context, stored *storedOffset) error {
	mode := modeOf(t.cfg)
	if !mode.Streams || stored.snapshotting {
		return nil
	}
	if err := t.open(ctx); err != nil {
		return fmt.Errorf("the offset cannot be checked against the slot: %w", err)
	}
	defer t.close()
	server, err := t.inspect(ctx, stored)
	if err != nil {
		return fmt.Errorf("the offset cannot be checked against the slot: %w", err)
	}
	// There is no first transaction yet by which an unsure position could prove itself.
	// Only a slot that the settings let lead needs no proof.
	stored.unsure = mode.slotMayLead
	if gap := server.gap(stored); gap != "" {
		return errors.New("the source cannot replay from this offset: " + gap + server.earliest())
	}
	return nil
}

// Chronicle says where the history of DDL is.
func (connector) Chronicle(cfg connect.Config) (tabular.Chronicle, error) {
	return capture.Chronicle(cfg)
}
