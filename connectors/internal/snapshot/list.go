package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// pageSize keeps a page below a broker's limit, also with the longest names.
const pageSize = 500

// listed is a table in the list that saved progress counts by. The state topic has
// the list in pages. It is needed only if the tables are no longer the same.
type listed struct {
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
}

func pageKey(page int) string { return fmt.Sprint("snapshot/", page) }

func pagesOf(tables int) int { return (tables + pageSize - 1) / pageSize }

func hashOf(list []listed) string {
	h := sha256.New()
	for _, t := range list {
		h.Write([]byte(t.Fingerprint))
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// recall finds what earlier runs have left to read.
func (r *Run[C]) recall(ctx context.Context) ([][]Range, capture.Outlook, error) {
	tables, log, shaping := r.source.Tables, r.task.Log, shapingOf(r.task.Config)
	for i := range tables {
		r.list = append(r.list, listed{tables[i].Events.Name(), tables[i].fingerprint(shaping)})
	}
	r.header = header{Epoch: r.task.Out.State().Epoch(), Origin: r.source.Origin, List: hashOf(r.list), Tables: len(tables)}
	s, then := &saved{}, r.list
	if r.source.Saved != "" {
		found, useless := parseSaved(r.source.Saved, r.Epoch, r.Origin)
		if useless == nil && (found.List != r.List || found.Tables != r.Tables) {
			entries, err := r.task.Out.State().Read(ctx)
			if err != nil {
				return nil, capture.Outlook{}, err
			}
			then, useless = findList(entries, found.header)
		}
		if useless == nil {
			s, r.pages = found, pagesOf(found.Tables)
		} else {
			log.Warn("The snapshot starts again from its first row", "because", useless)
		}
	}
	left, outlook := r.restore(tables, s, then)
	for _, t := range outlook.Tables {
		if t.StartedAgain != "" {
			log.Warn("A table starts again from its first row, so its topic gets rows twice", "table", t.Name, "because", t.StartedAgain)
		}
	}
	if r.resumed {
		log.Info("The snapshot goes on where it stopped", "finished_tables", len(tables)-r.remaining, "begun_tables", len(r.begun))
	}
	return left, outlook, nil
}

// findList goes by the hash, since a later run may have written its own list and died
// before its offset.
func findList(entries map[string][]byte, h header) (list []listed, err error) {
	for page := 0; page < pagesOf(h.Tables) && err == nil; page++ {
		var part []listed
		err = json.Unmarshal(entries[pageKey(page)], &part)
		list = append(list, part...)
	}
	if err != nil || len(list) != h.Tables || hashOf(list) != h.List {
		return nil, errors.New("the tables have changed, and no state topic tells what they were")
	}
	return list, nil
}

// keepList comes before the first offset that counts by the list.
func (r *Run[C]) keepList(ctx context.Context) error {
	if r.kept {
		return nil
	}
	var entries []connect.StateEntry
	for part := range slices.Chunk(r.list, pageSize) {
		value, _ := json.Marshal(part) // strings cannot fail
		entries = append(entries, connect.StateEntry{Key: pageKey(len(entries)), Value: value})
	}
	r.kept, r.pages = true, max(r.pages, len(entries))
	return r.writeState(ctx, entries)
}

// forget removes the list.
func (r *Run[C]) forget(ctx context.Context) error {
	entries := make([]connect.StateEntry, r.pages)
	for page := range entries {
		entries[page].Key = pageKey(page)
	}
	return r.writeState(ctx, entries)
}

func (r *Run[C]) writeState(ctx context.Context, entries []connect.StateEntry) error {
	if err := r.task.Out.State().Write(ctx, entries...); err != nil && !errors.Is(err, connect.ErrNoState) {
		return fmt.Errorf("store the snapshot's list of tables: %w", err)
	}
	return nil
}
