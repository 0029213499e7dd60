package schemahistory

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// Chronicle prefers DDL events, then the history topic, and then the schema change events
// that the given setting turns on.
func Chronicle(cfg connect.Config, schemaChanges *connect.Setting[bool]) (tabular.Chronicle, error) {
	events, err := capture.Chronicle(cfg)
	source := capture.TopicPrefix.Get(cfg)
	parse := func(value []byte) ([]tabular.DDL, error) { return parseChange(value, source) }
	switch {
	case err != nil && TopicName.Get(cfg) != "":
		return tabular.Chronicle{Topic: TopicName.Get(cfg), Client: clientProperties(cfg, consumerProperties), Parse: parse}, nil
	case err != nil && schemaChanges.Get(cfg):
		return tabular.Chronicle{Topic: source, Parse: parse}, nil
	}
	return events, err
}

var unquote = strings.NewReplacer(`"`, "")

// parseChange reads a record of the history or a schema change event, which differ
// only in how they tell of their source.
func parseChange(value []byte, source string) (all []tabular.DDL, _ error) {
	var r struct {
		Source struct {
			Server, Name string
			Snapshot     any
			Millis       int64 `json:"ts_ms"`
		}
		Position     struct{ Snapshot any }
		Millis       int64 `json:"ts_ms"`
		DDL          string
		TableChanges []struct{ Type, ID string }
	}
	if err := json.Unmarshal(value, &r); err != nil {
		return nil, err
	}
	if own := cmp.Or(r.Source.Server, r.Source.Name); own == "" {
		return nil, errors.New("it is no schema change")
	} else if own != source {
		return nil, nil
	}
	isSet := func(v any) bool { return v != nil && v != false && v != "false" }
	d := tabular.DDL{Time: time.UnixMilli(cmp.Or(r.Source.Millis, r.Millis)), Type: "other", Snapshot: isSet(r.Source.Snapshot) || isSet(r.Position.Snapshot)}
	if r.DDL != "" {
		d.Statements = []string{r.DDL}
	}
	for _, c := range r.TableChanges {
		// A snapshot begins by dropping each table, which never happened.
		if d.Type, d.Table = strings.ToLower(c.Type), unquote.Replace(c.ID); !d.Snapshot || d.Type == "create" {
			all = append(all, d)
		}
	}
	if len(r.TableChanges) == 0 && !d.Snapshot {
		all = append(all, d)
	}
	return all, nil
}
