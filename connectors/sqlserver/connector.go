// Package sqlserver streams the changes of SQL Server databases from their CDC
// change tables, under the class name and the settings of Debezium's connector.
//
// Each database has a reader with one connection, its own offset and its own trail.
// It decides how to start (start.go), reads the tables if it must (snapshot.go), and
// then polls (stream.go). A poll sees which capture instances count and that none has
// lost rows (feeds.go), merges their pages in commit order (merge.go), and publishes
// them (changes.go).
//
// This package is not for users, and may change in any release.
package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/offsets"
)

const class = "io.debezium.connector.sqlserver.SqlServerConnector"

// Connector returns the plugin.
func Connector() connect.Plugin { return connector{} }

type connector struct{}

var (
	_ connect.Connector     = connector{}
	_ connect.Validator     = connector{}
	_ connect.OffsetChecker = connector{}
	_ tabular.Chronicler    = connector{}
	_ connect.Leaver        = connector{}
)

func (connector) Info() connect.Info {
	return connect.Info{Class: class, Version: capture.Version, Settings: allSettings()}
}

// TaskConfigs deals the databases out in turn, as Debezium does.
func (connector) TaskConfigs(cfg connect.Config, maxTasks int) ([]map[string]string, error) {
	names := databaseNames.Get(cfg)
	configs := make([]map[string]string, min(len(names), maxTasks))
	for task := range configs {
		var share []string
		for i := task; i < len(names); i += len(configs) {
			share = append(share, names[i])
		}
		configs[task] = map[string]string{"task.class": class + "Task", taskID.Name(): strconv.Itoa(task), databaseNames.Name(): strings.Join(share, ",")}
	}
	return configs, nil
}

func (connector) NewTask(cfg connect.Config, log *slog.Logger) (connect.Task, error) {
	var bundle connect.Bundle
	for _, name := range databaseNames.Get(cfg) {
		r, problems := newReader(cfg, name, log.With("database", name))
		if err := connect.Failure(problems); err != nil {
			return nil, err
		}
		bundle = append(bundle, connect.Part{Name: capture.TopicPart(name), Task: r})
	}
	return bundle, nil
}

func quietReader(cfg connect.Config, name string) (*reader, []connect.Problem) {
	return newReader(cfg, name, slog.New(slog.DiscardHandler))
}

// Validate also logs in to each database and looks at its capture instances, as
// Debezium does.
func (connector) Validate(ctx context.Context, cfg connect.Config) (problems []connect.Problem) {
	if _, problems = quietReader(cfg, ""); connect.Failure(problems) != nil {
		return problems
	}
	problems = append(problems, checkQueryMode(cfg)...)
	ctx, cancel := context.WithTimeout(ctx, capture.ValidationTimeout.Get(cfg))
	defer cancel()
	for _, name := range databaseNames.Get(cfg) {
		r, _ := quietReader(cfg, name)
		if err := r.open(ctx); err != nil {
			return append(problems, connect.Problem{Key: "database.hostname", Message: "Unable to connect. Check this and other connection properties. Error: " + err.Error()})
		}
		_, _, err := r.readCapture(ctx)
		if r.db.Close(); err != nil {
			return append(problems, connect.Problem{Key: conn.User.Name(), Message: err.Error()})
		}
	}
	return problems
}

func checkQueryMode(cfg connect.Config) (problems []connect.Problem) {
	if readingOf(cfg) == tsql.ByFunction {
		problems = append(problems, connect.Problem{Key: queryMode.Name(), Warning: true,
			Message: "The change functions do not tell the order of a statement's deletes and inserts, so an update that moves one row's key onto another's can leave a wrong row in its topic; set " + queryMode.Name() + "=direct"})
	}
	return problems
}

// CheckOffsets refuses a position that a database cannot replay from.
func (connector) CheckOffsets(ctx context.Context, cfg connect.Config, entries []offsets.Entry) error {
	names, prefix := databaseNames.Get(cfg), capture.TopicPrefix.Get(cfg)
	for _, e := range entries {
		if e.Offset == nil {
			continue
		}
		name, _ := e.Partition["database"].(string)
		if len(e.Partition) != 2 || e.Partition["server"] != prefix || !slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
			return fmt.Errorf(`the connector would never read this offset; its partitions are as {"server":%q,"database":%q}`, prefix, names[0])
		}
		r, _ := quietReader(cfg, name)
		if err := r.checkReplay(ctx, e.Offset); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) checkReplay(ctx context.Context, offset offsets.Offset) error {
	stored, err := parseOffset(offset, r.reading)
	if err != nil || !r.mode.Streams || stored.snapshotting {
		return err
	}
	given := r.database.name
	if err = r.open(ctx); err == nil {
		defer r.db.Close()
		if r.database.name != given {
			return fmt.Errorf("the connector would never read this offset; the server spells the database %s", r.database.name)
		}
		r.foreign = true
		err = r.resume(ctx, stored.position)
	}
	if gap, ok := errors.AsType[gap](err); ok {
		return errors.New("the source cannot replay from this offset: " + string(gap))
	} else if err != nil {
		return fmt.Errorf("the offset cannot be checked against the change tables: %w", err)
	}
	return nil
}

// Remains leaves the capture instances, which are the user's and not the connector's.
func (connector) Remains(_ context.Context, cfg connect.Config, others []connect.Config) []connect.Remnant {
	return append(schemahistory.Remains(cfg, others), connect.Remnant{
		Name: "change data capture in " + strings.Join(databaseNames.Get(cfg), ", "),
		Note: "the server goes on filling and cleaning the change tables; if nothing else reads them, run EXEC sys.sp_cdc_disable_db in each",
	})
}

// Chronicle says where the history of DDL is.
func (connector) Chronicle(cfg connect.Config) (tabular.Chronicle, error) {
	return schemahistory.Chronicle(cfg, includeSchemaChanges)
}
