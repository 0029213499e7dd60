package examples

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// validate returns what spoor validate prints.
func (r *run) validate() string {
	file := filepath.Join(r.TempDir(), "connector.json")
	data, err := json.Marshal(map[string]any{"name": r.db.Name, "config": r.connector.Config})
	r.must(err)
	r.must(os.WriteFile(file, data, 0o600))
	command := testbed.Launch(r, nil, testbed.SpoorBinary(r), "validate", file, "--bootstrap-server", kafka.BootstrapServers())
	command.Wait(r)
	return command.Log()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
