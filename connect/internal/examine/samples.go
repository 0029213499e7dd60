package examine

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// planJSON stands in for the converters, since one of Avro would register its schemas.
func planJSON(_ context.Context, _ string, schema *envelope.Schema) (envelope.Encoder, error) {
	if schema != connect.Raw(nil).Schema {
		return jsonenc.Plan(schema, jsonenc.Options{KeepNull: true})
	}
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		if v.IsNull() {
			return nil, nil
		} else if json.Valid(v.Bytes()) {
			return append(dst, v.Bytes()...), nil
		}
		text, err := json.Marshal(v.Text())
		return append(dst, text...), err
	}, nil
}

// follow takes each table's sample through the processor and the transforms.
func (x *examination) follow(ctx context.Context, s tabular.Survey) []Table {
	opts := x.a.Parts
	opts.Key, opts.Value, opts.Header, opts.Log = planJSON, planJSON, planJSON, slog.New(slog.DiscardHandler)
	// With a transform in doubt, so are the topics.
	sound := !x.spoilt("transforms", "predicates", "processor")
	for _, t := range opts.Transforms {
		sound = sound && t.Plan != nil
	}
	tables, byID := make([]Table, len(s.Tables)), map[string]*Table{}
	for i, t := range s.Tables {
		tables[i] = Table{SourceTable: t, keyless: len(t.Key) == 0, routed: sound && t.Topic != "" && opts.Processor == nil && len(opts.Transforms) == 0}
		byID[t.ID] = &tables[i]
	}
	if s.Samples == nil || !sound {
		return tables
	}
	setting := "transforms"
	if opts.Processor != nil {
		setting = "processor"
	}
	err := contain.Panics(func() error {
		return pipeline.Preview(ctx, opts, s.Samples, func(c connect.Change, records []kgo.Record, err error) {
			if t := byID[c.Table]; err != nil {
				x.warn(tabular.Finding{Code: "sample-failed", Setting: setting, Table: c.Table, Message: fmt.Sprintf("A made-up insert into %s fails: %v", c.Table, err),
					Cure: "If that does not come from the made-up values, real rows will fail the task: correct the " + setting + ", or limit a transform with a predicate"})
			} else if t != nil && len(records) > 0 {
				x.keep(t, &records[0])
			}
		})
	})
	if err != nil && ctx.Err() == nil {
		message, _, _ := strings.Cut(err.Error(), "\n") // without a panic's stack
		x.fail(tabular.Finding{Code: "sample-failed", Setting: setting, Message: message})
	}
	return tables
}

func (x *examination) keep(t *Table, r *kgo.Record) {
	if r.Topic != t.Topic {
		t.Topic, t.TopicSetting = r.Topic, ""
	}
	t.routed, t.keyless, t.Sample = true, r.Key == nil, &Sample{x.shown(r.Key), x.shown(r.Value)}
}

// shown is nil for null, and where hiding a secret leaves no JSON.
func (x *examination) shown(encoded []byte) json.RawMessage {
	if text := []byte(x.Scope.Redact(string(encoded))); json.Valid(text) {
		return text
	}
	return nil
}

// nullKeepers has the setting of each converter that writes a default for a null, and the value that stops it.
var nullKeepers = map[string]string{"replace.null.with.default": "false", "ignore.default.for.nullables": "true"}

func (x *examination) warnOfDefaults(tables []Table) {
	for setting, cure := range nullKeepers {
		value, declared, own := x.a.ValueConverterSetting(setting)
		if !declared || strings.EqualFold(value, cure) {
			continue
		}
		key, where := "value.converter."+setting, ""
		if !own {
			where = " on the worker, or here together with value.converter"
		}
		for _, t := range tables {
			var names []string
			for _, f := range t.Fields {
				if f.Schema.Optional && !f.Schema.Default.IsNull() {
					names = append(names, f.Name)
				}
			}
			if names != nil {
				x.warn(tabular.Finding{Code: "default-for-null", Setting: key, Table: t.ID, Cure: fmt.Sprintf("Set %s=%s%s", key, cure, where),
					Message: fmt.Sprintf("Where %s has NULL, its events have the column's default instead: %s", t.ID, excerpt(names))})
			}
		}
	}
}

func excerpt(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
