package reload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/pattern"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A signal is one of Debezium's.
type signal struct {
	ID   string          `json:"id"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

type signalData struct {
	Tables     []string `json:"data-collections"`
	Type       string   `json:"type"`
	Conditions []struct {
		Table  string `json:"data-collection"`
		Filter string `json:"filter"`
	} `json:"additional-conditions"`
	// Condition is an older form, which Debezium now ignores.
	Condition string `json:"additional-condition"`
	Surrogate string `json:"surrogate-key"`
	Message   string `json:"message"`
}

// A badSignal is one that is passed over.
type badSignal struct{ error }

func (e *Engine) seeSignal(t *capture.Table, row []envelope.Value) error {
	columns := t.Leading(row, 3)
	if columns == nil {
		e.log.Error("A signal is ignored, since its table lacks columns; it needs id, type and data, in this order", "table", t.Name())
		return nil
	}
	return e.obey(e.running, signal{strings.Clone(columns[0].Text()), strings.Clone(columns[1].Text()), columns[2].Bytes()})
}

// obey runs on the stream's goroutine, so that the next offset has both the signal and
// its effect.
func (e *Engine) obey(ctx context.Context, s signal) error {
	err := e.dispatch(context.WithoutCancel(ctx), s)
	if bad, ok := errors.AsType[badSignal](err); ok {
		e.log.Error("A signal is ignored", "id", s.ID, "type", s.Type, "error", bad.error)
		return nil
	}
	return err
}

func (e *Engine) dispatch(ctx context.Context, s signal) error {
	if strings.HasPrefix(s.Type, "snapshot-window-") {
		return nil // of a Debezium that reads the same table
	}
	var data signalData
	if len(s.Data) > 0 {
		if err := json.Unmarshal(s.Data, &data); err != nil {
			return badSignal{fmt.Errorf("its data cannot be read: %w", err)}
		}
	}
	switch s.Type {
	case "execute-snapshot":
		return e.execute(ctx, s.ID, data)
	case "stop-snapshot":
		how, err := data.manner()
		if err == nil {
			e.change(func() { e.stop(data.Tables, how) })
		}
		return err
	case "pause-snapshot", "resume-snapshot":
		e.change(func() { e.pause(s.Type == "pause-snapshot") })
	case "log":
		e.log.Info("A signal says", "id", s.ID, "message", data.Message)
	default:
		return badSignal{errors.New("spoor knows the types execute-snapshot, stop-snapshot, pause-snapshot, resume-snapshot and log")}
	}
	return nil
}

func (d signalData) manner() (Manner, error) {
	switch strings.ToLower(d.Type) {
	case "", "incremental":
		return Incremental, nil
	case "blocking":
		return Blocking, nil
	}
	return 0, badSignal{fmt.Errorf("the type in its data is %q, and not incremental or blocking", d.Type)}
}

func (e *Engine) execute(ctx context.Context, id string, data signalData) error {
	how, err := data.manner()
	switch {
	case err != nil:
		return err
	case len(data.Tables) == 0:
		return badSignal{errors.New("its data has no data-collections")}
	case data.Condition != "":
		return badSignal{errors.New(`additional-condition is no longer read; write "additional-conditions": [{"data-collection": ..., "filter": ...}]`)}
	}
	tables, err := e.list(ctx)
	if err != nil {
		return fmt.Errorf("list the tables for signal %s: %w", id, err)
	}
	chosen, unmatched := choose(tables, data.Tables)
	var entries []*entry
	for _, t := range chosen {
		n := &entry{ID: id, Table: t.ID.String(), Blocking: how == Blocking}
		filter, err := data.filterOf(t.ID)
		if err != nil {
			return err
		} else if n.Blocking {
			n.Statement = cmp.Or(filter, t.Override)
		} else {
			n.Where, n.Surrogate = filter, strings.TrimSpace(data.Surrogate)
		}
		entries = append(entries, n)
	}
	for _, name := range unmatched {
		// It fails in its turn, where notifications tell of it.
		if e.lists.Database == "" || !isOfOtherDatabase(name, e.lists.Database) {
			entries = append(entries, &entry{ID: id, Table: name, Blocking: how == Blocking})
		}
	}
	e.change(func() { err = e.enqueue(entries) })
	if err != nil {
		return badSignal{err}
	}
	return nil
}

// isOfOtherDatabase is for a source that is one of its connector's several.
func isOfOtherDatabase(name, database string) bool {
	return !strings.HasPrefix(unquote.Replace(name), database+".")
}

func (d signalData) filterOf(id capture.TableID) (string, error) {
	for _, c := range d.Conditions {
		p, err := pattern.CompileFold(c.Table)
		if err != nil || c.Table == "" {
			return "", badSignal{fmt.Errorf("the data-collection of a condition, %q, is no regular expression for tables", c.Table)}
		}
		if ok, _ := p.Matches(id.String()); ok || matches(c.Table, id) {
			return strings.TrimSpace(c.Filter), nil
		}
	}
	return "", nil
}

// inherited returns what is left of an incremental snapshot in an offset of Debezium's.
// Its keys are serialized Java objects, so only their equality tells anything.
func inherited(offset offsets.Offset) (entries []*entry) {
	const prefix = "incremental_snapshot_"
	var tables []struct {
		Table     string `json:"incremental_snapshot_collections_id"`
		Where     string `json:"incremental_snapshot_collections_additional_condition"`
		Surrogate string `json:"incremental_snapshot_collections_surrogate_key"`
	}
	text, _ := offset[prefix+"collections"].(string)
	if json.Unmarshal([]byte(text), &tables) != nil || len(tables) == 0 {
		return nil
	}
	const javaNull = "aced000570"
	if last, _ := offset[prefix+"primary_key"].(string); last != "" && last != javaNull && last == offset[prefix+"maximum_key"] {
		tables = slices.Delete(tables, 0, 1)
	}
	id, _ := offset[prefix+"correlation_id"].(string)
	for _, t := range tables {
		entries = append(entries, &entry{ID: id, Table: t.Table, Where: t.Where, Surrogate: t.Surrogate})
	}
	return entries
}
