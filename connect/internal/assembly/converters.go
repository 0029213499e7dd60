package assembly

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

func (a *Assembly) converters() {
	if c, cfg, ok := converter[connect.Converter](a, "key.converter"); ok {
		var err error
		a.Parts.Key, err = c.NewConverter(cfg, connect.RoleKey)
		a.check("key.converter", err)
	}
	if c, cfg, ok := converter[connect.Converter](a, "value.converter"); ok {
		var err error
		a.Parts.Value, err = c.NewConverter(cfg, connect.RoleValue)
		a.check("value.converter", err)
	}
	if c, cfg, ok := converter[connect.HeaderConverter](a, "header.converter"); ok {
		var err error
		a.Parts.Header, err = c.NewHeaderConverter(cfg)
		a.check("header.converter", err)
	}
}

// converter takes the class and all its settings from the connector if that
// names a class, and else all from the worker.
func converter[T connect.Plugin](a *Assembly, key string) (plugin T, cfg connect.Config, ok bool) {
	prefix := key + "."
	if class := strings.TrimSpace(a.config[key]); class != "" {
		if plugin, ok = find[T](a, key, class); ok {
			cfg, ok = a.configure(Section{prefix, SettingsOf(plugin), "Common"}, Under(prefix, a.config), converterHead)
		}
		return plugin, cfg, ok
	}
	for _, ignored := range slices.Sorted(maps.Keys(Under(prefix, a.config))) {
		a.warn(prefix+ignored, "%s is ignored, because the connector does not set %s; the worker's converter and its settings apply", prefix+ignored, key)
	}
	if plugin, ok = find[T](a, key, a.shop.Worker[key]); ok {
		cfg, _ = SettingsOf(plugin).Parse(Under(prefix, a.shop.Worker)) // checked when the worker started
	}
	return plugin, cfg, ok
}

// passingRaw keeps the bytes of [connect.Raw] from a converter.
func passingRaw(plan connect.EncoderPlanner) connect.EncoderPlanner {
	return func(ctx context.Context, topic string, schema *envelope.Schema) (envelope.Encoder, error) {
		if schema != connect.Raw(nil).Schema {
			return plan(ctx, topic, schema)
		}
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			if v.IsNull() {
				return nil, nil
			}
			return append(dst, v.Bytes()...), nil
		}, nil
	}
}

// ValueConverterSetting returns what is given for a setting of the converter in use. own is
// set if the connector names that converter, and not the worker.
func (a *Assembly) ValueConverterSetting(name string) (value string, declared, own bool) {
	const key = "value.converter"
	props := a.shop.Worker
	if own = strings.TrimSpace(a.config[key]) != ""; own {
		props = a.config
	}
	if plugin, ok := Find[connect.Converter](a.shop.Catalog, props[key]); ok {
		for _, d := range SettingsOf(plugin).Definitions() {
			declared = declared || d.Name == name && d.Support == connect.Supported
		}
	}
	return strings.TrimSpace(props[key+"."+name]), declared, own
}
