//go:build large

package clients

import (
	"encoding/json"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// checkHealth prints the health checker's verdict. Its own server is left out, since it
// can only listen on every interface.
const checkHealth = `
import json, sys
from kafka_connect_healthcheck.health import Health
print(json.dumps(Health(sys.argv[1], sys.argv[2], ["FAILED"], "", 0, ["connector", "task"]).get_health_result()))`

// python runs a program of the environment that has the clients, and returns its output.
func python(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := testbed.Python(t, []string{"kafka-connect-py==1.0.0", "kafka-connect-healthcheck==0.3.0"}, program, args...).Output()
	testbed.Must(t, err)
	return string(out)
}

func TestThePythonClientAndTheHealthChecker(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// The client prints an error in place of the reply, and exits with 0 all the same.
	kc := func(want string, args ...string) {
		t.Helper()
		out := python(t, "kc", append([]string{"--url", s.URL}, args...)...)
		if err := testbed.Mentions(out, want); err != nil || out != "" && !json.Valid([]byte(out)) {
			t.Fatalf("kc %s: want %q in: %s", args[0], want, out)
		}
	}
	health := func(parts ...string) {
		t.Helper()
		testbed.Must(t, testbed.Mentions(python(t, "python", "-c", checkHealth, s.URL, s.Address()), parts...))
	}
	asJSON := func(v any) string { return string(got(json.Marshal(v))(t)) }

	health(`"healthy": true`)
	kc(`"kafka_cluster_id"`, "info")
	kc(postgresClass, "list-plugins")
	kc(`"name": "shop"`, "create", "--config-data", asJSON(map[string]any{"name": "shop", "config": s.config}))
	s.AwaitState(t, "shop", "RUNNING")
	s.db.AwaitStreaming(t, s.db.Name)
	kc(`"shop"`, "list", "--state", "RUNNING")
	kc(`"task.class"`, "list-tasks", "shop")
	kc(s.topic(), "list-topics", "shop")
	health(`"healthy": true`, `"failures": []`)
	kc("", "pause", "--all")
	s.AwaitState(t, "shop", "PAUSED")
	kc("", "resume", "shop")
	s.AwaitState(t, "shop", "RUNNING")

	s.fail(t, "shop")
	kc(`"state": "FAILED"`, "task-status", "shop", "0")
	health(`"healthy": false`, `"type": "task"`, "too large")
	kc(`"name": "shop"`, "restart", "shop", "--include-tasks", "--only-failed")
	s.config["errors.tolerance"] = "all"
	kc(`"errors.tolerance": "all"`, "update", "shop", "--config-data", asJSON(s.config))
	s.AwaitState(t, "shop", "RUNNING")
	health(`"healthy": true`)
	kc("", "delete", "shop")
	kc("[]", "list")
}
