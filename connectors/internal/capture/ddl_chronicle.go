package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
)

// Chronicle is the topic of DDL events, if they are on.
func Chronicle(cfg connect.Config) (tabular.Chronicle, error) {
	if !DDLEvents.Get(cfg) {
		return tabular.Chronicle{}, fmt.Errorf("the connector keeps no history of DDL; set %s=true to begin one", DDLEvents.Name())
	}
	n, _ := newNaming(cfg) // its problems concern only the topics of tables
	return tabular.Chronicle{Topic: n.ddlTopic(), Parse: parseDDLEvent}, nil
}

// A toldTable is the before or the after of a DDL event.
type toldTable struct {
	Database, Schema, Table string
	Columns                 []toldColumn
	Key                     []string
}

type toldColumn struct {
	Name, Type string
	Nullable   bool
	Default    *string
}

func (t toldTable) name() string {
	return TableID{Database: t.Database, Schema: t.Schema, Name: t.Table}.String()
}

func (t toldTable) definition(column string) string {
	i := slices.IndexFunc(t.Columns, func(c toldColumn) bool { return c.Name == column })
	if i < 0 {
		return ""
	}
	text := t.Columns[i].Type
	if !t.Columns[i].Nullable {
		text += " NOT NULL"
	}
	if t.Columns[i].Default != nil {
		text += " DEFAULT " + *t.Columns[i].Default
	}
	return text
}

func parseDDLEvent(value []byte) ([]tabular.DDL, error) {
	var e struct {
		Type, Origin  string
		Before, After toldTable
		Changes       []struct{ Kind, Column, Previous string }
		Statements    []string
		Source        struct {
			Millis int64 `json:"ts_ms"`
		}
	}
	if err := json.Unmarshal(value, &e); err != nil || e.Type == "" {
		return nil, cmp.Or(err, errors.New("it is no DDL event"))
	}
	d := tabular.DDL{
		Time: time.UnixMilli(e.Source.Millis), Type: e.Type, Table: cmp.Or(e.After.name(), e.Before.name()),
		Snapshot: e.Origin == "snapshot" || e.Origin == "reload", Statements: e.Statements,
	}
	say := func(format string, args ...any) { d.Changes = append(d.Changes, fmt.Sprintf(format, args...)) }
	if e.Type == "rename" {
		say("Renamed from %s", e.Before.name())
	}
	for _, c := range e.Changes {
		switch c.Kind {
		case string(tabledef.AddColumn):
			say("Added column %s %s", c.Column, e.After.definition(c.Column))
		case string(tabledef.DropColumn):
			say("Dropped column %s", c.Column)
		case string(tabledef.RenameColumn):
			say("Renamed column %s to %s", c.Previous, c.Column)
		case string(tabledef.ModifyColumn):
			say("Changed column %s to %s", c.Column, e.After.definition(c.Column))
		case string(tabledef.ReorderColumns):
			say("Reordered the columns")
		case string(tabledef.ChangeKey):
			say("Changed the key to %s", cmp.Or(strings.Join(e.After.Key, ", "), "none"))
		}
	}
	return []tabular.DDL{d}, nil
}
