package worker_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// runOnFiles runs spoor with files that have a byte order mark and CRLF, until
// the function that it returns is called. Of the worker only the REST calls work.
func (s *shop) runOnFiles(properties, connector string) (w *testbed.Worker, stop func()) {
	dir, url := s.TempDir(), fmt.Sprint("http://127.0.0.1:", testbed.FreePort(s))
	for name, text := range map[string]string{"worker.properties": properties + "listeners = " + url + " \n", "shop.json": connector} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
			s.Fatal(err)
		}
	}
	var log bytes.Buffer
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, testbed.SpoorBinary(s), "run", "worker.properties", "shop.json")
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &log, testbed.Patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if _ = cmd.Wait(); !cmd.ProcessState.Success() || s.Failed() {
			s.Errorf("spoor ended with %v:\n%s", cmd.ProcessState, &log)
		}
	})
	s.Cleanup(stop)
	w = &testbed.Worker{URL: url}
	testbed.Eventually(s, func() error {
		_, err := w.Try(http.MethodGet, "/health", nil)
		return err
	})
	return w, stop
}

func (s *shop) connectorFields() string {
	return fmt.Sprintf(`"connector.class": "PostgresConnector", "tasks.max": 1, "tombstones.on.delete": false,
"database.hostname": "127.0.0.1", "database.port": %d, "database.user": "postgres",
"database.dbname": %[2]q, "slot.name": %[2]q, "topic.prefix": %[2]q`, s.db.Server.Port(), s.db.Name)
}

func savedFiles(s *shop) {
	properties := "# The shop's cluster\nplugin.path=/usr/share/java,\\\n  /opt/connectors\ntopic.creation.enable=TRUE\nvalue.converter.schemas.enable : False \n"
	for key, value := range s.properties {
		properties += key + "=" + value + "  \n"
	}
	_, stop := s.runOnFiles(properties, "{\n\"name\": \"shop\",\n\"config\": {"+s.connectorFields()+"}\n}\n")
	s.db.AwaitStreaming(s, s.db.Name)
	s.expectEachRowOnce()
	stop()

	s.insert()
	w, _ := s.runOnFiles(properties, "{\"name\": \"shop\", \"heartbeat.interval.ms\": 0,\n"+s.connectorFields()+"}")
	s.awaitReply(w, "/connectors/shop/tasks", `"heartbeat.interval.ms":"0"`)
	s.expectEachRowOnce()
	if value := s.kafka.Read(s, s.topic())[0].Value; !bytes.HasPrefix(value, []byte(`{"before":`)) {
		s.Errorf("a value has its schema: %s", value)
	}
}

func TestTheEmbeddedBroker(t *testing.T) {
	s := &shop{T: t, db: testbed.SharedPostgres(t).NewDatabase(t)}
	s.db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY)")
	s.insert()
	w, _ := s.runOnFiles("", `{"name": "shop", `+s.connectorFields()+"}")
	s.awaitReply(w, "/connectors/shop/topics", s.topic())
	s.awaitReply(w, "/connectors/shop/offsets", `"lsn":`)
}
