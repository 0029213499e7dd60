package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestMain(m *testing.M) { Main(m) }

func TestReadSeesCommittedRecordsAcrossFaults(t *testing.T) {
	kafka := StartKafka(t, KafkaOptions{})
	if got := kafka.Read(t, "t"); len(got) != 0 {
		t.Fatalf("a missing topic has %d records", len(got))
	}
	producer := kafka.Client(t, kgo.TransactionalID("id"), kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic("t"),
		kgo.UnknownTopicRetries(-1), kgo.RequestRetries(1000), kgo.RetryTimeout(Patience)) // a new broker is slow to make its topics
	for _, value := range []string{"kept", "aborted"} {
		must(t, producer.BeginTransaction(), "begin")
		must(t, producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr(), "produce")
		must(t, producer.EndTransaction(t.Context(), value == "kept"), "end")
	}

	broker := kafka.Brokers[0]
	broker.Freeze(t)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := producer.Ping(ctx); err == nil {
		t.Error("a frozen broker answered")
	}
	broker.Thaw(t)
	broker.Kill(t)
	broker.Start(t)

	if got := kafka.AwaitRecords(t, "t", 1); len(got) != 1 || string(got[0].Value) != "kept" {
		t.Errorf("got %d records, the first %q; want only the committed one", len(got), got[0].Value)
	}
	if got := kafka.Topics(t); !slices.Equal(got, []string{"t"}) {
		t.Errorf("topics: %q", got)
	}
}

func TestDatabaseGoesWithItsTest(t *testing.T) {
	server := SharedPostgres(t)
	t.Run("leave things behind", func(t *testing.T) {
		db := server.NewDatabase(t)
		db.Exec(t, "SELECT pg_create_logical_replication_slot('left', 'pgoutput')")
		db.Exec(t, "BEGIN; CREATE TABLE t (); PREPARE TRANSACTION 'left'")
	})
	const leftovers = "SELECT (SELECT count(*) FROM pg_replication_slots) + (SELECT count(*) FROM pg_database WHERE datname LIKE 'db%')"
	if n := Query[int](t, server.Database("postgres"), leftovers); n != 0 {
		t.Errorf("%d slots and databases are left", n)
	}
}

func TestPostgresWithTLSAndStandby(t *testing.T) {
	server := StartPostgres(t, PostgresOptions{Password: "secret", ClientCertificates: true})
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE ROLE reader LOGIN PASSWORD 'other'")
	cert, key := server.Authority.Issue(t, "reader")
	for settings, accepted := range map[string]bool{
		"user=postgres password=secret sslmode=verify-full":                                 true,
		"user=postgres password=secret sslmode=disable":                                     false,
		"user=postgres password=wrong sslmode=verify-full":                                  false,
		"user=reader password=other sslmode=verify-full":                                    false,
		"user=reader password=other sslmode=verify-full sslcert=" + cert + " sslkey=" + key: true,
	} {
		conn, err := pgx.Connect(t.Context(), fmt.Sprintf("host=127.0.0.1 port=%d dbname=%s sslrootcert=%s %s",
			server.Port(), db.Name, server.Authority.CertFile, settings))
		if (err == nil) != accepted {
			t.Errorf("%s: got %v, want accepted = %t", settings, err, accepted)
		}
		if err == nil {
			_ = conn.Close(t.Context())
		}
	}

	standby := server.StartStandby(t).Database(db.Name)
	db.Exec(t, "CREATE TABLE t ()")
	standby.Await(t, "SELECT pg_is_in_recovery() AND to_regclass('t') IS NOT NULL")
}

// A witness is a [T] that keeps what it is told.
type witness struct {
	scope
	told strings.Builder
}

func (w *witness) Logf(format string, args ...any) { fmt.Fprintf(&w.told, format, args...) }

func (w *witness) Errorf(format string, args ...any) {
	w.failed.Store(true)
	w.Logf(format, args...)
}

func TestSharedValueLetsGoOfItsFirstTest(t *testing.T) {
	var value shared[T]
	first := &witness{}
	owner := value.get(first, "the value", func(t T) T { return t })
	first.Errorf("a later failure")
	if owner.Failed() {
		t.Error("the shared value still reports to the test that made it")
	}
}

func TestAnAttemptFailsAlone(t *testing.T) {
	cleaned := 0
	failed := !Attempt(t, func(t T) {
		t.Cleanup(func() { cleaned++ })
		t.Fatalf("a planted failure")
	})
	if passed := Attempt(t, func(T) {}); !failed || !passed || cleaned != 1 {
		t.Errorf("failed = %t, passed = %t, cleaned up %d times", failed, passed, cleaned)
	}
}

func TestRaceReportFailsTheTest(t *testing.T) {
	w := &witness{}
	p := newProcess(w, "racy", t.TempDir(), exec.Command("echo", "WARNING: DATA RACE in a planted place"), nil)
	p.Launch(t)
	p.Wait(t)
	w.close()
	if !w.Failed() || !strings.Contains(w.told.String(), "a planted place") {
		t.Errorf("failed = %t, told %q", w.Failed(), w.told.String())
	}
}
