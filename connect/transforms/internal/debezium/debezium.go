// Package debezium has Debezium's transforms, but for the outbox router.
package debezium

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// All returns them.
func All() []connect.Plugin {
	return []connect.Plugin{
		edit.Debezium("ExtractNewRecordState", unwrapSettings, newUnwrapper),
		edit.Debezium("ExtractChangedRecordState", changedSettings, newChangedFields),
		edit.Debezium("ByLogicalTableRouter", oldLogicalSettings(), newLogicalRouter),
		edit.Debezium("ToLogicalTopicRouter", logicalSettings, newLogicalRouter),
		edit.Debezium("ContentBasedRouter", contentSettings, newContentRouter),
		edit.Debezium("Filter", filterSettings, newFilter),
		edit.Debezium("HeaderToValue", toValueSettings, newHeaderToValue),
		edit.Debezium("partitions.PartitionRouting", partitionSettings, newPartitionRouting),
		edit.Debezium("TimezoneConverter", zoneSettings, newTimezoneConverter),
	}
}

// onEvents plans for change events, and leaves other records as they are.
func onEvents(plan connect.StepPlanner) connect.StepPlanner {
	return func(in *envelope.Shape) (connect.Step, error) {
		if !edit.IsEvent(in) {
			return nil, nil
		}
		step, err := plan(in)
		if step == nil || err != nil {
			return nil, err
		}
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			if rec.Value.IsNull() {
				return true, nil
			}
			return step(rec, arena)
		}, nil
	}
}
