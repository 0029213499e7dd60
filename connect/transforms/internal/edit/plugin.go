// Package edit has what transforms share: ways to derive a shape or a schema,
// and to rebuild a key or a value by a plan.
package edit

import (
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/pattern"
	"github.com/spoorcdc/spoor/envelope"
)

// The releases whose behaviour the plugins have.
const (
	ConnectVersion  = "4.4.0"
	debeziumVersion = "3.7.1.Final"
)

// A Constructor is a plugin's NewTransform.
type Constructor func(connect.Config) (connect.StepPlanner, error)

type transform struct {
	info connect.Info
	make Constructor
}

func (t transform) Info() connect.Info { return t.info }

func (t transform) NewTransform(cfg connect.Config) (connect.StepPlanner, error) { return t.make(cfg) }

// Kafka returns the plugin for a class of Kafka's package of transforms.
func Kafka(class string, settings *connect.Settings, c Constructor) connect.Plugin {
	return transform{connect.Info{Class: "org.apache.kafka.connect.transforms." + class, Version: ConnectVersion, Settings: settings}, c}
}

// Debezium returns the plugin for a class of Debezium's package of transforms.
func Debezium(class string, settings *connect.Settings, c Constructor) connect.Plugin {
	return transform{connect.Info{Class: "io.debezium.transforms." + class, Version: debeziumVersion, Settings: settings}, c}
}

// DeclarePattern declares a Java regular expression.
func DeclarePattern(set *connect.Settings, name string) *connect.Setting[*pattern.Pattern] {
	return connect.Declare(set, name, connect.String, pattern.Compile)
}

// DeclareOptionalPattern declares one that is nil if it is blank.
func DeclareOptionalPattern(set *connect.Settings, name string) *connect.Setting[*pattern.Pattern] {
	return connect.Declare(set, name, connect.String, func(text string) (*pattern.Pattern, error) {
		if text == "" {
			return nil, nil
		}
		return pattern.Compile(text)
	})
}

// Items splits a list at its commas, and drops white space and empty items.
func Items(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Rename replaces in a name that p matches wholly. As in Java the replacement
// makes a second search, whose match may be shorter.
func Rename(p *pattern.Pattern, name, replacement string) (renamed string, matched bool, err error) {
	if matched, err = p.Matches(name); !matched {
		return name, false, err
	}
	renamed, err = p.ReplaceFirst(name, replacement)
	return renamed, err == nil, err
}

// Drop is the step that drops every record.
func Drop(*envelope.Record, *envelope.Arena) (bool, error) { return false, nil }

// Become returns the step that only gives a record another shape.
func Become(out *envelope.Shape) connect.Step {
	return func(rec *envelope.Record, _ *envelope.Arena) (bool, error) {
		rec.Shape = out
		return true, nil
	}
}
