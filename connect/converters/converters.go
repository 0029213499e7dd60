// Package converters has the converters that Kafka Connect ships and those for Avro,
// under their Java class names. The encodings themselves are under package envelope.
//
// This package is not for users, and may change in any release.
package converters

import (
	"context"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

// connectVersion is the release of Connect whose output these converters give.
const connectVersion = "4.4.0"

// All returns the converters and the header converters.
func All() []connect.Plugin {
	return []connect.Plugin{
		converter{headerConverter{"org.apache.kafka.connect.json.JsonConverter", jsonSettings, configureJSON}},
		converter{headerConverter{"org.apache.kafka.connect.storage.StringConverter", stringSettings, configureString}},
		converter{headerConverter{"org.apache.kafka.connect.converters.ByteArrayConverter", baseSettings(), configureBytes}},
		headerConverter{"org.apache.kafka.connect.storage.SimpleHeaderConverter", new(connect.Settings), configureSimpleHeader},
		number("BooleanConverter", envelope.TypeBoolean, 1, intBits), number("ShortConverter", envelope.TypeInt16, 2, intBits),
		number("IntegerConverter", envelope.TypeInt32, 4, intBits), number("LongConverter", envelope.TypeInt64, 8, intBits),
		number("FloatConverter", envelope.TypeFloat32, 4, floatBits), number("DoubleConverter", envelope.TypeFloat64, 8, doubleBits),
		// Of two classes with one short name, that stands for the later.
		apicurioConverter{}, avroConverter{},
	}
}

// A planner is a [connect.EncoderPlanner] to which the topic makes no difference.
type planner func(*envelope.Schema) (envelope.Encoder, error)

type headerConverter struct {
	class     string
	settings  *connect.Settings
	configure func(connect.Config) planner
}

func (c headerConverter) Info() connect.Info {
	return connect.Info{Class: c.class, Version: connectVersion, Settings: c.settings}
}

func (c headerConverter) NewHeaderConverter(cfg connect.Config) (connect.EncoderPlanner, error) {
	plan := c.configure(cfg)
	return func(_ context.Context, _ string, schema *envelope.Schema) (envelope.Encoder, error) {
		return plan(schema)
	}, nil
}

// A converter treats keys, values and headers alike.
type converter struct{ headerConverter }

func (c converter) NewConverter(cfg connect.Config, _ connect.Role) (connect.EncoderPlanner, error) {
	return c.NewHeaderConverter(cfg)
}

func baseSettings() *connect.Settings {
	s := new(connect.Settings)
	s.NoEffect("converter.type", connect.String, "", "The worker knows whether it converts a key, a value or a header.")
	return s
}

var (
	jsonSettings = func() *connect.Settings {
		s := baseSettings()
		s.NoEffect("schemas.cache.size", connect.Int, "1000", "Each schema is compiled once, for as long as it is in use.")
		s.NoEffect("schema.content", connect.String, "", "It concerns the reading of records, by sinks.")
		return s
	}()
	schemasEnable = jsonSettings.Group("Schemas").Bool("schemas.enable").Default("true").
			Doc("Wraps each value as `{\"schema\":...,\"payload\":...}`.")
	decimalFormat = jsonSettings.Group("Serialization").Enum("decimal.format", "BASE64", "NUMERIC").Default("BASE64").
			Doc("Whether a decimal is its unscaled bytes in base64, or a JSON number.")
	replaceNull = jsonSettings.Group("Serialization").Bool("replace.null.with.default").Default("true").
			Doc("Writes a field's default in place of null.")
)

func configureJSON(cfg connect.Config) planner {
	opts := jsonenc.Options{
		Schemas:         schemasEnable.Get(cfg),
		NumericDecimals: decimalFormat.Get(cfg) == "NUMERIC",
		KeepNull:        !replaceNull.Get(cfg),
	}
	return func(schema *envelope.Schema) (envelope.Encoder, error) { return jsonenc.Plan(schema, opts) }
}

func configureSimpleHeader(connect.Config) planner { return textenc.PlanHeader }

func configureBytes(connect.Config) planner { return planBytes }

func planBytes(schema *envelope.Schema) (envelope.Encoder, error) {
	const cure = "choose another converter, or a transform that leaves only a field of bytes"
	if schema != nil && schema.Type != envelope.TypeBytes {
		return nil, fmt.Errorf("ByteArrayConverter takes only BYTES, and was given %s; %s", schema.Type, cure)
	}
	isDecimal := schema != nil && schema.Name == envelope.DecimalName
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		switch {
		case v.IsNull():
			return nil, nil
		case isDecimal:
			return nil, fmt.Errorf("ByteArrayConverter does not take a decimal; %s", cure)
		}
		return append(dst, v.Bytes()...), nil
	}, nil
}
