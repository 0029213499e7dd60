// Package apache has the transforms that Apache Kafka ships.
package apache

import (
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// All returns them.
func All() []connect.Plugin {
	return slices.Concat(
		both("Cast", castSettings, newCast),
		both("ExtractField", extractSettings, newExtractField),
		both("Flatten", flattenSettings, newFlatten),
		both("HeaderFrom", headerFromSettings, newHeaderFrom),
		both("HoistField", hoistSettings, newHoistField),
		both("InsertField", insertSettings, newInsertField),
		both("MaskField", maskSettings, newMaskField),
		both("ReplaceField", replaceSettings, newReplaceField),
		both("SetSchemaMetadata", metadataSettings, newSetSchemaMetadata),
		both("TimestampConverter", timestampSettings, newTimestampConverter),
		[]connect.Plugin{
			edit.Kafka("DropHeaders", dropHeadersSettings, newDropHeaders),
			edit.Kafka("Filter", filterSettings(), newFilter),
			edit.Kafka("InsertHeader", insertHeaderSettings, newInsertHeader),
			edit.Kafka("RegexRouter", routerSettings, newRegexRouter),
			edit.Kafka("TimestampRouter", timeRouterSettings, newTimestampRouter),
			edit.Kafka("ValueToKey", toKeySettings, newValueToKey),
		})
}

func both(class string, settings *connect.Settings, c func(part, connect.Config) (connect.StepPlanner, error)) []connect.Plugin {
	on := func(p part) edit.Constructor {
		return func(cfg connect.Config) (connect.StepPlanner, error) { return c(p, cfg) }
	}
	return []connect.Plugin{edit.Kafka(class+"$Key", settings, on(key)), edit.Kafka(class+"$Value", settings, on(value))}
}

func declareDefaults(set *connect.Settings) *connect.Setting[bool] {
	return set.Bool("replace.null.with.default").Default("true").Doc("Reads a field that is null as its default, if it has one.")
}

// filterSettings keeps a user who means the other Filter from dropping everything.
func filterSettings() *connect.Settings {
	set := new(connect.Settings)
	set.Refuse("condition", connect.String, "", "This Filter drops all that its predicate selects. The one with a condition is `io.debezium.transforms.Filter`.")
	return set
}

func newFilter(connect.Config) (connect.StepPlanner, error) {
	return func(*envelope.Shape) (connect.Step, error) { return edit.Drop, nil }, nil
}
