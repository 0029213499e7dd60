package verify

import (
	"context"
	"fmt"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
)

// repairBudget bounds the keys that wait to be published. It is generous, since each
// batch with a key that has no row costs a scan of its table.
const repairBudget = 8 << 20

// repairs has the task publish a subject's keys again, in batches.
type repairs struct {
	keys    *keys
	meter   *meter
	waiting []repairBatch // by table
	size    int
}

type repairBatch struct {
	rows []tabular.RowID
	gone []envelope.Value
}

func newRepairs(k *keys, m *meter) *repairs {
	return &repairs{keys: k, meter: m, waiting: make([]repairBatch, len(k.tables))}
}

// add takes a finding, or says why it cannot be repaired. A nil r takes none.
func (r *repairs) add(ctx context.Context, k kind, key []byte, h *history) (obstacle string, _ error) {
	const perKey = 200
	switch {
	case r == nil || k == defaulted:
		return "", nil
	case k == shared:
		return "no record can stand for both rows", nil
	case k == extra:
		table, gone := r.keys.owner(key)
		if table < 0 {
			return "the connector cannot make this key again, so write its tombstone yourself", nil
		}
		r.waiting[table].gone, r.size = append(r.waiting[table].gone, gone), r.size+len(key)+perKey
	case len(h.rows[0].id) == 0:
		return "its table has no key of its own to find the row by", nil
	default:
		row := h.rows[0]
		r.waiting[row.table].rows, r.size = append(r.waiting[row.table].rows, row.id), r.size+len(row.id)+perKey
	}
	if r.size < repairBudget {
		return "", nil
	}
	return "", r.flush(ctx)
}

func (r *repairs) flush(ctx context.Context) error {
	for i, batch := range r.waiting {
		if t := r.keys.tables[i]; len(batch.rows)+len(batch.gone) > 0 {
			r.meter.doing("repairing " + t.name)
			if _, _, err := t.source.Repair(ctx, t.name, batch.rows, batch.gone); err != nil {
				return fmt.Errorf("repair table %s: %w", t.name, err)
			}
		}
	}
	clear(r.waiting)
	r.size = 0
	return nil
}
