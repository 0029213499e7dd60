//go:build large

package snapshot

import (
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func onEachServer(t *testing.T, test func(t *testing.T, server string)) {
	for _, server := range testbed.Servers {
		t.Run(server, func(t *testing.T) { test(t, server) })
	}
}

func TestK9OnEachServerInBothModes(t *testing.T) {
	onEachServer(t, func(t *testing.T, server string) {
		t.Run("at least once", func(t *testing.T) { killAndGoOn(t, server, false) })
		t.Run("exactly once", func(t *testing.T) { killAndGoOn(t, server, true) })
	})
}

func TestAChangeOfTheOffsetsStartsAfresh(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"a reset": func(r *rig) { r.Worker.Do(r, http.MethodDelete, r.Path("/offsets"), nil) },
		"an edit": func(r *rig) {
			var stored struct {
				Offsets []map[string]map[string]any `json:"offsets"`
			}
			r.Worker.Do(r, http.MethodGet, r.Path("/offsets"), nil).Decode(r, &stored)
			delete(stored.Offsets[0]["offset"], "spoor_epoch")
			r.Worker.Do(r, http.MethodPatch, r.Path("/offsets"), stored)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "postgres", true)
			early, long := r.create("early", byNumber, 20), r.create("lengthy", byNumber, 600)
			r.Submit()
			r.awaitRows(long, 60)
			r.Stop()
			r.link.Cut()
			r.link.Resume()
			change(r)
			r.Resume()
			if r.checkLoad(); r.folded(early).rereads() != 20 || r.folded(long).rereads() < 60 {
				t.Error("not all rows were read again")
			}
		})
	}
}
