package debezium

import (
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	changedSettings = new(connect.Settings)
	changedHeader   = changedSettings.String("header.changed.name").Doc("A header that lists the fields that an update changed.")
	unchangedHeader = changedSettings.String("header.unchanged.name").Doc("A header that lists the other fields.")
)

// newChangedFields is ExtractChangedRecordState.
func newChangedFields(cfg connect.Config) (connect.StepPlanner, error) {
	var headers []envelope.Field
	var listsEqual []bool // of each header
	for i, name := range []string{changedHeader.Get(cfg), unchangedHeader.Get(cfg)} {
		if name != "" {
			list := envelope.Schema{Type: envelope.TypeArray, Optional: true, Name: name, Elem: envelope.Optional(envelope.TypeString)}
			headers, listsEqual = append(headers, envelope.Field{Name: name, Schema: list.Intern()}), append(listsEqual, i == 1)
		}
	}
	var afterDelete bool
	planEvent := onEvents(func(in *envelope.Shape) (connect.Step, error) {
		before, old := edit.Find(in.Value, "before")
		after, row := edit.Find(in.Value, "after")
		if before == nil || after == nil {
			return nil, fmt.Errorf("%s lacks the field before or after; put ExtractChangedRecordState ahead of the transform that removes it", in.Value.Name)
		}
		out, inOld := edit.WithHeaders(in, headers...), make([]int, len(row.Fields))
		for i, f := range row.Fields {
			inOld[i] = old.FieldIndex(f.Name)
		}
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			was, is := before.Read(rec.Value), after.Read(rec.Value).Items()
			if afterDelete = is == nil && !was.IsNull(); was.IsNull() {
				is = nil
			}
			rec.Shape, rec.Headers = out, edit.Extend(arena, rec.Headers, len(headers))
			for _, equal := range listsEqual {
				list := arena.Values(len(is))[:0]
				for i, v := range is {
					if equal == (inOld[i] >= 0 && v.Equal(was.Items()[inOld[i]])) {
						list = append(list, envelope.String(row.Fields[i].Name))
					}
				}
				rec.Headers = append(rec.Headers, envelope.List(list))
			}
			return true, nil
		}, nil
	})
	return func(in *envelope.Shape) (connect.Step, error) {
		if in.Value != nil {
			return planEvent(in)
		}
		// In Debezium a tombstone shares its delete's list of headers, and so gets these too.
		out := edit.WithHeaders(in, headers...)
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			if afterDelete {
				afterDelete, rec.Shape, rec.Headers = false, out, edit.Extend(arena, rec.Headers, len(headers))
				for range headers {
					rec.Headers = append(rec.Headers, envelope.List(nil))
				}
			}
			return true, nil
		}, nil
	}, nil
}
