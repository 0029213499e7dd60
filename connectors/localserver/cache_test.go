package localserver

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestInstallOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "thing")
	leftover := filepath.Join(dir, "half-done")
	if err := os.MkdirAll(leftover, 0o755); err != nil {
		t.Fatal(err)
	}
	var installs atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			err := InstallOnce(dir, func() error {
				installs.Add(1)
				return os.Mkdir(dir, 0o755)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if _, err := os.Stat(leftover); installs.Load() != 1 || err == nil {
		t.Errorf("%d installations; leftover kept: %t", installs.Load(), err == nil)
	}
}
