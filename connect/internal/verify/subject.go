package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
)

// A table is a captured one.
type table struct {
	name   string
	source tabular.Tables
	// layout has at least the topic, unless the table could not be opened.
	*layout
	// keyTag ends each of its keys, unless it is empty.
	keyTag    string
	omissions []string
	// problem, if set, keeps it from being compared.
	problem error
}

// survey finds out what becomes of a table's rows. Only if the transforms fail on one
// that is made up does it read any.
func (s *setup) survey(ctx context.Context, source tabular.Tables, listed tabular.Table) *table {
	t := &table{name: listed.Name, source: source, layout: new(layout)}
	if listed.Unfit != nil {
		t.problem = unjudgeable(listed.Unfit.Error())
	}
	reader, err := source.Open(ctx, t.name)
	if err != nil {
		t.problem = cmp.Or(t.problem, fmt.Errorf("open table %s: %w", t.name, err))
		return t
	}
	defer reader.Close()
	shape := reader.Shape()
	t.keyTag, t.omissions = reader.KeyTag(), reader.Omissions()
	switch {
	case s.refusal != "":
		t.topic, err = shape.Topic, unjudgeable(s.refusal)
	case shape.Key == nil:
		keyed := *shape
		keyed.Key = envelope.Schema{Type: envelope.TypeStruct}.Intern()
		t.layout, _ = s.layOut(makeUp(envelope.NewShape(keyed)), nil) // for its topic
		err = unjudgeable("table " + t.name + " has no key, so its topic cannot be folded; name one in message.key.columns")
	default:
		t.layout, err = s.layOut(makeUp(shape), reader.Placeholders())
	}
	if _, refused := errors.AsType[unjudgeable](err); err != nil && !refused {
		err = t.layOutFirstRow(ctx, s, reader, err)
	}
	t.problem = cmp.Or(t.problem, err)
	return t
}

func (t *table) layOutFirstRow(ctx context.Context, s *setup, reader tabular.TableReader, failure error) error {
	var row *specimen
	var err error
	for after := tabular.RowID(nil); row == nil; {
		after, err = reader.Scan(ctx, after, 100, func(_ tabular.RowID, rec *envelope.Record) error {
			if row == nil {
				row = new(specimenOf(rec))
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("read table %s: %w", t.name, err)
		}
		if after == nil {
			break
		}
	}
	if row != nil {
		t.layout, failure = s.layOut(*row, reader.Placeholders())
	}
	if failure != nil {
		return unjudgeable(failure.Error())
	}
	return nil
}

// checkLoaded fails while the table is being reloaded, when its topic is not meant to be whole.
func (t *table) checkLoaded() error {
	reloads, err := t.source.Reloads()
	if slices.ContainsFunc(reloads, func(r tabular.Reload) bool { return r.Table == t.name && !r.State.HasEnded() }) {
		return unjudgeable("table " + t.name + " is being reloaded; verify it when that has ended")
	}
	return err
}

// A subject is a topic, and all the tables that go to it.
type subject struct {
	topic  string
	tables []*table
	// strangers, if set, says why a key in the topic need not be of any of them.
	strangers string

	// The rest is the union of their layouts.
	enveloped bool
	columns   []column
	endings   []ending
	keys      []*envelope.Schema
}

func subjectsOf(tables []*table) []*subject {
	var subjects []*subject
	byTopic := map[string]*subject{}
	for _, t := range tables {
		s := byTopic[t.topic]
		if s == nil || t.topic == "" {
			s = &subject{topic: t.topic}
			byTopic[t.topic], subjects = s, append(subjects, s)
		}
		s.tables = append(s.tables, t)
	}
	return subjects
}

// unite returns the first table's problem, if any has one.
func (s *subject) unite() error {
	for i, t := range s.tables {
		if t.problem != nil {
			return t.problem
		}
		unlike := func(in string) error {
			return unjudgeable(fmt.Sprintf("%s shares the topic with tables that differ from it in %s, so their records cannot be read alike", t.name, in))
		}
		if i > 0 && (t.enveloped != s.enveloped || len(t.endings) != len(s.endings)) {
			return unlike("their transforms")
		}
		s.enveloped, s.endings = t.enveloped, t.endings
		for _, c := range t.columns {
			switch at := s.column(c.Name); {
			case at < 0:
				s.columns = append(s.columns, c)
			case signature(s.columns[at].Schema) != signature(c.Schema):
				return unlike("the type of " + c.Name)
			case s.columns[at].placeholder.IsNull():
				s.columns[at].placeholder = c.placeholder
			}
		}
		if s.keyIndex(t.out.Key) < 0 {
			if slices.ContainsFunc(s.keys, func(other *envelope.Schema) bool { return areConfusable(other, t.out.Key) }) {
				return unlike("the type of the key")
			}
			s.keys = append(s.keys, t.out.Key)
		}
	}
	return nil
}

// areConfusable reports whether no name tells two keys apart.
func areConfusable(a, b *envelope.Schema) bool {
	return len(a.Fields) == len(b.Fields) && !slices.ContainsFunc(a.Fields, func(f envelope.Field) bool { return b.FieldIndex(f.Name) < 0 })
}

func (s *subject) column(name string) int {
	return slices.IndexFunc(s.columns, func(c column) bool { return c.Name == name })
}

func (s *subject) keyIndex(key *envelope.Schema) int {
	return slices.IndexFunc(s.keys, func(other *envelope.Schema) bool { return signature(other) == signature(key) })
}

func (s *subject) names() (names []string) {
	for _, t := range s.tables {
		names = append(names, t.name)
	}
	return names
}
