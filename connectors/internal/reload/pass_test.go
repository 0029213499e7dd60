package reload

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A counter is a stream that notes, for each batch, the rows so far and where a restart would go on.
type counter struct {
	Source
	emitter *capture.Emitter
	entry   *entry
	rows    int
	places  map[int]string
}

func (c *counter) Block(capture.TableID, Manner) []envelope.Value {
	return c.emitter.NewSource(capture.SourceSchema("test"), "db", 1)
}

func (c *counter) Send(context.Context) error {
	c.rows += len(c.emitter.Batch().Records)
	c.places[c.rows] = strings.Join(c.entry.After, "")
	c.emitter.Discard()
	return nil
}

type layoutOnly struct {
	Reader
	layout *Layout
}

func (r layoutOnly) Layout() *Layout { return r.layout }

func TestEachBatchOfAWindowEndsWhereItsOffsetDoes(t *testing.T) {
	const rows, chunk = 100, 7
	plan, large := planOf(t, "id", "a"), strings.Repeat("x", 50<<10)
	cfg, _ := capture.Settings.Parse(map[string]string{"topic.prefix": "shop"})
	rules, problems := capture.NewRules(cfg, "test", slog.New(slog.DiscardHandler))
	if err := connect.Failure(problems); err != nil {
		t.Fatal(err)
	}
	for _, unique := range []bool{false, true} {
		var h haul
		for i := 1; i <= rows; i++ {
			id := fmt.Sprint(i)
			if h.rows = append(h.rows, Row{At: Cursor{id}, Table: plan, Values: texts(id, large)}); i%chunk == 0 || i == rows {
				h.ends = append(h.ends, chunkEnd{Cursor{id}, i})
			}
		}
		n := &entry{Order: []string{"id"}, Through: Cursor{"1000"}}
		c := &counter{emitter: rules.NewDetachedEmitter(), entry: n, places: map[int]string{}}
		e := &Engine{cfg: cfg, source: c, emitter: c.emitter, stored: time.Now().Add(time.Hour)}
		p := &pass{Engine: e, entry: n, reader: layoutOnly{layout: &Layout{Events: plan, Order: make([]Column, 1), Unique: unique}}}
		if err := p.publish(t.Context(), offsets.Commit{Low: 9}, newWindow(plan, rowNamer{}), h); err != nil || c.rows != rows || len(c.places) < 5 {
			t.Fatalf("%d rows in %d batches: %v", c.rows, len(c.places), err)
		}
		for sent, after := range c.places {
			if after != fmt.Sprint(sent) {
				t.Errorf("unique: %t: after %d rows, a restart would go on after %q", unique, sent, after)
			}
		}
	}
}

func TestANewTableIsOwedUntilItIsLoaded(t *testing.T) {
	in := new(inclusion)
	for _, step := range []struct {
		entry
		failed, owed bool
	}{
		{entry{ID: "by hand"}, true, false},
		{entry{ID: newTables + "1"}, true, true},
		{entry{ID: "by hand", Where: "id = 1"}, false, true},
		{entry{ID: "by hand", Blocking: true}, false, false},
	} {
		step.Table = "public.item"
		if in.noteEnd(&step.entry, step.failed); slices.Contains(in.Owed, step.Table) != step.owed {
			t.Errorf("after %+v, %q are owed", step, in.Owed)
		}
	}
}
