package history

import (
	"maps"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// Prune removes what had been superseded by the mark of the stored offset, and
// before a time. The order is such that a write which stops halfway misleads nobody.
func (b *Book) Prune(storedMark string, before time.Time) {
	stored, ok := parseMark(storedMark)
	seal := pageID{stored.edition, 0, sealName}
	isOld := func(id pageID) bool { return b.pages[id].Millis < before.UnixMilli() }
	if !ok || !isOld(seal) {
		return
	}
	var seals, others, superseded []pageID
	latest, completeFrom := map[string]pageID{}, seal
	for _, id := range slices.SortedFunc(maps.Keys(b.pages), pageID.compare) {
		switch {
		case id == seal || id.edition > stored.edition: // which may be that of a later task
		case id.edition != stored.edition && id.name == sealName:
			seals = append(seals, id)
		case id.edition != stored.edition:
			others = append(others, id)
		case id.version <= stored.version && isOld(id):
			if earlier, ok := latest[id.name]; ok {
				superseded, completeFrom = append(superseded, earlier), id
			}
			if latest[id.name] = id; b.pages[id].isDrop() {
				superseded = append(superseded, id)
				delete(latest, id.name)
			}
		}
	}
	b.remove(seals)
	if completeFrom != seal {
		b.put(seal, page{Millis: b.pages[seal].Millis, Position: b.pages[completeFrom].Position})
	}
	b.remove(slices.Concat(superseded, others))
}

func (b *Book) remove(ids []pageID) {
	for _, id := range ids {
		delete(b.pages, id)
		b.unwritten = append(b.unwritten, connect.StateEntry{Key: id.key()})
	}
}
