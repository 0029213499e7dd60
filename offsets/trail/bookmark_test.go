package trail

import (
	"errors"
	"testing"

	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// Applications store bookmarks, so this one must stay readable.
func TestABookmarkOfVersion1(t *testing.T) {
	const stored Bookmark = "AQMBAgMEAAAAAAAAAE0AAAAAaVW5AAADAAABAAAAAAAAAAAAAAAACUEePAs"
	at := format.Position{Log: true, Commit: offsets.Commit{High: 3, Low: 1 << 40}, Count: 9, Closed: true}
	want := place{tag{1, 2, 3, 4}, cursor{offset: 77, epoch: 1_767_225_600, at: at}, true}
	if got, err := stored.place(); got != want || err != nil || want.bookmark() != stored {
		t.Fatalf("read %+v, %v; wrote %s", got, err, want.bookmark())
	}
	for i := range stored {
		for _, damaged := range []Bookmark{stored[:i], stored[:i] + "z" + stored[i+1:], stored + stored[i:]} {
			if _, err := damaged.place(); damaged != stored && !errors.Is(err, ErrBookmark) {
				t.Errorf("%s gives %v", damaged, err)
			}
		}
	}
}
