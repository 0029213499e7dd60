package debezium

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

const ruleSyntax = "`source:TABLE`, `topic:TOPIC` or either name alone, each perhaps with `:FIELD`"

var (
	zoneSettings = new(connect.Settings)
	zoneTarget   = connect.Declare(zoneSettings, "converted.timezone", connect.String, parseZone).Required().
			Doc("A zone such as `Europe/Paris`, or an offset such as `+05:30`.")
	zoneInclude = connect.Declare(zoneSettings, "include.list", connect.List, parseZoneRules).Doc("What to convert: " + ruleSyntax + ".")
	zoneExclude = connect.Declare(zoneSettings, "exclude.list", connect.List, parseZoneRules).Doc("What not to convert, written as in `include.list`.")
)

// zoneRules list fields by what they apply to. No fields stands for all.
type zoneRules map[scope][]string

type scope struct {
	kind string // "source", "topic", or "" for either
	name string
}

// parseZoneRules follows Debezium: an item without a kind has that of the one before.
func parseZoneRules(text string) (zoneRules, error) {
	rules, kind := zoneRules{}, ""
	for _, item := range edit.Items(text) {
		parts := strings.Split(item, ":")
		if first := strings.ToLower(parts[0]); len(parts) > 1 && (first == "source" || first == "topic") {
			kind, parts = first, parts[1:]
		}
		if len(parts) > 2 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("%q is not a rule; write %s", item, ruleSyntax)
		}
		at := scope{kind, parts[0]}
		rules[at] = append(rules[at], parts[1:]...)
	}
	return rules, nil
}

func (r zoneRules) lookUp(topic, table string) (fields []string, listed bool) {
	for _, at := range []scope{{"topic", topic}, {"source", table}, {"", topic}, {"", table}} {
		if fields, listed = r[at]; listed {
			break
		}
	}
	return fields, listed
}

type zoneConverter struct {
	zone
	rules     zoneRules
	including bool
	plans     edit.Variants[edit.Projection]
}

func newTimezoneConverter(cfg connect.Config) (connect.StepPlanner, error) {
	c := &zoneConverter{zone: zoneTarget.Get(cfg), rules: zoneExclude.Get(cfg)}
	if include := zoneInclude.Get(cfg); len(include) > 0 {
		if len(c.rules) > 0 {
			return nil, errors.New("set include.list or exclude.list, and not both")
		}
		c.rules, c.including = include, true
	}
	return onEvents(func(in *envelope.Shape) (connect.Step, error) {
		table, _ := edit.Find(in.Value, "source", "table")
		plan := func(table string) (edit.Projection, error) { return c.planEvent(in, table), nil }
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			columns, err := c.plans.Get(in, table.Read(rec.Value).Text(), plan)
			if columns != nil {
				rec.Value, err = columns.Convert(rec.Value, arena)
			}
			return true, err
		}, nil
	}), nil
}

// planEvent returns nil if there is nothing to convert.
func (c *zoneConverter) planEvent(in *envelope.Shape, table string) edit.Projection {
	fields, listed := c.rules.lookUp(in.Topic, table)
	if len(fields) == 0 && listed != c.including {
		return nil
	}
	named := map[string][]string{}
	for _, field := range fields {
		if parent, name, _ := strings.Cut(field, "."); name != "" && slices.Contains([]string{"before", "after", "source"}, parent) {
			named[parent] = append(named[parent], name)
		} else {
			named["before"], named["after"] = append(named["before"], field), append(named["after"], field)
		}
	}
	return converting(in.Value, func(part envelope.Field) edit.Conversion {
		inSource := part.Name == "source" && len(named["source"]) > 0
		if part.Name != "before" && part.Name != "after" && !inSource {
			return nil
		}
		columns := converting(part.Schema, func(f envelope.Field) edit.Conversion {
			switch {
			case len(fields) > 0 && slices.Contains(named[part.Name], f.Name) != c.including:
				return nil
			case inSource && f.Schema.Name == "":
				return c.planSourceTime(f.Name)
			}
			return c.plan(f.Schema.Name)
		})
		if columns == nil {
			return nil
		}
		return columns.Convert
	})
}

// converting returns the projection of s that converts some fields, or nil if
// conversionOf gives none.
func converting(s *envelope.Schema, conversionOf func(envelope.Field) edit.Conversion) edit.Projection {
	columns, converts := edit.Whole(s, false), false
	for i, f := range s.Fields {
		columns[i].Convert = conversionOf(f)
		converts = converts || columns[i].Convert != nil
	}
	if !converts {
		return nil
	}
	return columns
}
