package processors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestTheGuaranteesHoldAcrossAKill(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"disabled", "enabled"} {
		t.Run("exactly once "+mode, func(t *testing.T) {
			t.Parallel()
			kafka, w := testbed.SharedKafka(t), startWorker(t, map[string]string{"exactly.once.source.support": mode})
			s := newShop(t, w)
			toDatabase, err := link.Open(s.db.Server.Port())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(toDatabase.Close)
			s.stream("processor=audit", "database.port="+strconv.Itoa(toDatabase.Port()), "provide.transaction.metadata=true",
				"topic.creation.default.partitions=3", "topic.creation.default.replication.factor=1",
				"transforms=move", "transforms.move.type=RegexRouter", `transforms.move.regex=(.*)\.public\.item`, "transforms.move.replacement=$1.audit")
			topic, show := s.db.Name+".audit", members("A_ENTTYP", "id", "region")

			s.db.Exec(t, everyKind)
			want := []string{
				`r: audit {"id":1} RR 1 eu`, "end",
				`c: audit {"id":2} PT 2 us`,
				`u: audit {"id":2} UB 2 us, audit {"id":2} UP 2 eu`,
				`u: audit {"id":3} UB 2 eu, audit {"id":3} UP 3 eu`,
				`d: audit {"id":1} DL 1 eu`, "end",
			}
			s.expect(show, want...)
			boundary := kafka.AwaitRecords(t, s.db.Name+".transaction", 2)[0]
			xid := testbed.Query[string](t, s.db, "SELECT xmin::text FROM item")
			if err := testbed.Mentions(string(boundary.Value), `{"status":"`, `"id":"`+xid+":"); err != nil {
				t.Errorf("the transaction topic must be left as it is: %v", err)
			}
			tail := testbed.Launch(t, nil, testbed.SpoorBinary(t), "tail", s.db.Name, "--from-beginning", "--to-end", "--bootstrap-server", kafka.BootstrapServers())
			if err := testbed.Mentions(tail.Succeeds(t), `"A_ENTTYP":"UB"`, `"A_CCID":"`+xid+`"`, "END 4 changes"); err != nil {
				t.Error(err)
			}

			// The worker dies with a part of a transaction written.
			const rows, bytesOfAThird = 1500, 60_000
			written := endsOf(t, kafka, topic)
			toDatabase.StallAfter(bytesOfAThird)
			s.db.Exec(t, fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP UPDATE item SET region = 'r' || i; END LOOP; END $$", rows))
			s.Await(func() error {
				if endsOf(t, kafka, topic) < written+100 {
					return errors.New("too little of the transaction is written")
				}
				return nil
			})
			w.Kill(t)
			toDatabase.Resume()
			toDatabase.Cut()
			w.Start(t)

			last := "eu"
			for i := 1; i <= rows; i++ {
				want = append(want, fmt.Sprintf(`u: audit {"id":3} UB 3 %s, audit {"id":3} UP 3 r%d`, last, i))
				last = fmt.Sprint("r", i)
			}
			s.expect(show, append(want, "end")...)
			if mode == "enabled" {
				var got, once []string
				kafka.Scan(t, func(r *kgo.Record) {
					if string(r.Key) == `{"id":3}` {
						got = append(got, show(r))
					}
				}, topic)
				for _, line := range want {
					if records, ok := strings.CutPrefix(line, `u: audit {"id":3}`); ok {
						once = append(once, strings.Split(`audit {"id":3}`+records, ", ")...)
					}
				}
				if !slices.Equal(got, once) {
					t.Errorf("the key has %d records in its partition, want its %d once and in order", len(got), len(once))
				}
			}
		})
	}
}

// endsOf counts the records of open transactions too.
func endsOf(t *testing.T, kafka *testbed.Kafka, topic string) (sum int64) {
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.BootstrapServers()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), topic)
	if err != nil {
		t.Fatal(err)
	}
	ends.Each(func(o kadm.ListedOffset) { sum += o.Offset })
	return sum
}

// tinyModule runs some code for each operation, and then replies with one empty
// record for a topic and a partition.
func tinyModule(code, topic string, partition byte) []byte {
	sized := func(s string) string { return string(binary.AppendUvarint(nil, uint64(len(s)))) + s }
	const done = "\x42\x01\x0b" // the byte at address 0
	reply := "\x00\x01\x00\x00\x00" + string(binary.LittleEndian.AppendUint32(nil, uint32(len(topic)))) + topic + string([]byte{partition}) + strings.Repeat("\x00", 27)
	return []byte("\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x02\x60\x01\x7f\x01\x7f\x60\x01\x7f\x01\x7e") + "\x03" + sized("\x03\x00\x01\x01") + "\x05" + sized("\x01\x00\x01") +
		"\x07" + sized("\x05"+sized("memory")+"\x02\x00"+sized("spoor_v1_buffer")+"\x00\x00"+
		sized("spoor_v1_start")+"\x00\x01"+sized("spoor_v1_end")+"\x00\x01"+sized("spoor_v1_process")+"\x00\x02") +
		"\x0a" + sized("\x03"+sized("\x00\x41\x80\x08\x0b")+sized("\x00"+done)+sized("\x00"+code+"\x42"+string([]byte{byte(len(reply)) | 0x80, 0})+"\x0b")) +
		"\x0b" + sized("\x01\x00\x41\x00\x0b"+sized(reply)))
}

func TestABrokenModuleFailsOnlyItsTaskAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	install := func(module []byte) {
		if err := os.WriteFile(filepath.Join(dir, "mine.wasm"), module, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w := startWorker(t, map[string]string{"plugin.path": "/usr/share/java," + dir})
	neighbour, s := newShop(t, w), newShop(t, w)
	neighbour.stream("processor=row")

	s.Set("processor=mine.wasm")
	s.Refused("no such .wasm file", "It has: audit, audit-row, row")
	install([]byte("not yet"))
	s.Refused("Processor mine.wasm", "it is no WebAssembly module")
	s.Set("processor=audit", "processor.audit.jcfs=JOBNO")
	validation := s.Checked(http.MethodPut, "/connector-plugins/PostgresConnector/config/validate", withName(s.Connector))
	if err := testbed.Mentions(string(validation.Body), `"error_count":1`, "Invalid value JOBNO for configuration processor.audit.jcfs", `"row","mine.wasm"]`); err != nil {
		t.Error(err)
	}

	s.stream("processor=row", "processor.audit.jcfs", "errors.tolerance=all")
	show := members("region")
	snapshot := []string{`r: public.item {"id":1} eu`, "end"}
	s.expect(show, snapshot...)
	s.Stop()
	s.db.Exec(t, everyKind)
	for _, c := range []struct {
		module []byte
		want   []string
	}{
		{tinyModule("\x00", "t", 0), []string{"processor mine.wasm broke down on a row of table public.item at", "the module trapped", "Nothing is lost"}},
		{tinyModule("", "no topic", 0), []string{"its record 1 has no valid topic"}},
		{tinyModule("", "__spoor-trail.another", 0), []string{"which is the worker's own"}},
		{tinyModule("", s.db.Name+".public.item", 7), []string{"chose partition 7 of topic", "which has only 1"}},
	} {
		install(c.module)
		s.Resume("processor=mine")
		s.Fails(c.want...)
		s.Stop()
	}

	neighbour.db.Exec(t, everyKind)
	s.Resume("processor=row")
	for _, each := range []shop{neighbour, s} {
		each.expect(show, append(snapshot,
			`c: public.item {"id":2} us`, `u: public.item {"id":2} eu`, `u: public.item {"id":2} tombstone, public.item {"id":3} eu`, `d: public.item {"id":1} tombstone`, "end")...)
	}
}

func withName(c *testbed.Connector) map[string]string {
	config := maps.Clone(c.Config)
	config["name"] = c.Name
	return config
}
