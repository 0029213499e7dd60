package converters

import (
	"context"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/labels"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

var (
	// avroDataSettings say how a schema of Connect's becomes one of Avro's.
	avroDataSettings = func() *connect.Settings {
		s := baseSettings()
		s.NoEffect("schemas.enable", connect.Boolean, "", "It belongs to JsonConverter. The registry has the schemas.")
		s.NoEffect("schemas.cache.config", connect.Int, "1000", "Each schema is compiled once, for as long as it is in use.")
		for _, name := range []string{"enhanced.avro.schema.support", "generalized.sum.type.support", "flatten.singleton.unions"} {
			s.NoEffect(name, connect.Boolean, "false", "It concerns schemas that came from Avro, and a database's do not.")
		}
		return s
	}()
	avroData = avroDataSettings.Group("Avro")
	metaData = avroData.Bool("connect.meta.data").Default("true").
			Doc("Keeps Connect's names, versions, parameters and defaults in the Avro schema, as `connect.*` properties.")
	scrubNames = avroData.Bool("scrub.invalid.names").Default("false").
			Doc("Replaces the characters that Avro does not allow in a name. Without it, or the connector's `*.name.adjustment.mode`, such a name fails the task.")
	keepNull = avroData.Bool("ignore.default.for.nullables").Default("false").
			Doc("Writes null where a field is null, and not its default.")
	optionalMapKeys = avroData.Bool("allow.optional.map.keys").Default("false").
			Doc("Makes an Avro map also of a map whose string keys are optional.")
	fieldDocs = avroData.Bool("discard.type.doc.default").Default("false").
			Doc("Makes the documentation of a field's schema, such as a column's comment, the field's `doc` too.")
)

func avroOptions(cfg connect.Config) avroenc.Options {
	return avroenc.Options{
		Bare: !metaData.Get(cfg), Scrub: scrubNames.Get(cfg), KeepNull: keepNull.Get(cfg), OptionalMapKeys: optionalMapKeys.Get(cfg), FieldDocs: fieldDocs.Get(cfg),
	}
}

var roleSuffix = [...]string{connect.RoleKey: "-key", connect.RoleValue: "-value"}

// An avroTarget is where either converter's records name their schema.
type avroTarget struct {
	registry  *registry.Client
	role      connect.Role
	inHeaders bool
}

func (t avroTarget) plan(ctx context.Context, schema *envelope.Schema, opts avroenc.Options, ref registry.Ref, definitions []string) (_ envelope.Encoder, err error) {
	var head []byte
	if t.inHeaders {
		labels.Add(ctx, t.registry.Headers(ref, t.role)...)
	} else if head, err = t.registry.Head(ref); err != nil {
		return nil, err
	}
	opts.Encoding = ref.Encoding
	encode, err := avroenc.Plan(schema, opts, head, definitions...)
	if err != nil {
		return nil, fmt.Errorf("%s cannot hold the record: %w; register a version that can, and restart the task", ref, err)
	}
	return encode, nil
}

func encodeNull([]byte, envelope.Value) ([]byte, error) { return nil, nil }

// needsStruct refuses a strategy that goes by the record's name, for a schema that has none.
func needsStruct(strategy, topic string, schema *envelope.Schema, instead string) error {
	return &connect.FatalError{Err: fmt.Errorf("%s needs a struct, and the records for %s have %s; use %s", strategy, topic, schema.Type, instead)}
}

// forAllRows keeps errors.tolerance from skipping a row for what would befall every other too.
func forAllRows(err error) error {
	if _, transient := errors.AsType[*connect.TransientError](err); transient {
		return err
	}
	return &connect.FatalError{Err: err}
}
