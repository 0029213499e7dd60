package debezium

import (
	"math"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	partitionSettings = new(connect.Settings)
	partitionFields   = partitionSettings.List("partition.payload.fields").Required().
				Doc("Fields of the event whose hashes choose the partition, such as `change.region`. `change` is `before` in a delete, and else `after`.")
	partitionCount = partitionSettings.Int("partition.topic.num", connect.Int, 1, math.MaxInt32).Required().
			Doc("The number of partitions to choose from. The topic must have that many.")
	partitionHash = partitionSettings.Enum("partition.hash.function", "java", "murmur").Default("java").Doc("The hash of each field.")
)

type hashedField struct {
	path   edit.Path
	schema *envelope.Schema
}

func newPartitionRouting(cfg connect.Config) (connect.StepPlanner, error) {
	hash, count := hashCode, uint32(partitionCount.Get(cfg))
	if partitionHash.Get(cfg) == "murmur" {
		hash = murmurOf
	}
	return onEvents(func(in *envelope.Shape) (connect.Step, error) {
		op, _ := edit.Find(in.Value, "op")
		written, deleted := hashedFields(in.Value, partitionFields.Get(cfg), "after"), hashedFields(in.Value, partitionFields.Get(cfg), "before")
		return func(rec *envelope.Record, _ *envelope.Arena) (bool, error) {
			fields := written
			switch op.Read(rec.Value).Text() {
			case "t", "m":
				return true, nil
			case "d":
				fields = deleted
			}
			sum, found := uint32(0), false
			for _, f := range fields {
				if v := f.path.Read(rec.Value); !v.IsNull() {
					sum, found = sum+hash(f.schema, v), true
				}
			}
			if found {
				// Debezium takes the largest int for zero.
				rec.Pinned, rec.Partition = true, int32(sum&math.MaxInt32%math.MaxInt32%count)
			}
			return true, nil
		}, nil
	}), nil
}

func hashedFields(event *envelope.Schema, paths []string, change string) (fields []hashedField) {
	for _, text := range paths {
		steps := strings.Split(text, ".")
		for i := range steps {
			if steps[i] = strings.TrimSpace(steps[i]); steps[i] == "change" && i < len(steps)-1 {
				steps[i] = change
			}
		}
		if p, s := edit.Find(event, steps...); p != nil {
			fields = append(fields, hashedField{p, s})
		}
	}
	return fields
}
