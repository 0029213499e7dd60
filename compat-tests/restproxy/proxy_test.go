package restproxy

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestFaultsLoseNothingAndKeepEachKeysOrder(t *testing.T) {
	r := newRig(t, nil)
	r.proxy.Down.Store(true)
	r.shop.Submit()
	r.shop.Waits("REST proxy", "503")
	r.proxy.Down.Store(false)
	r.start()

	random, requests := rand.New(rand.NewPCG(1, 2)), 0
	r.proxy.Inject(func(records []*kgo.Record) standin.Faults {
		f := standin.Faults{Backward: true, Codes: map[int]int{}}
		if requests++; requests%2 == 0 {
			f.Unreported, f.Abort = 1+random.IntN(len(records)), requests%4 == 0
		} else if len(records) > 1 {
			f.Codes[random.IntN(len(records))] = []int{50003, 429, 50002}[requests%3]
		}
		return f
	})
	r.churn(1)
	r.churn(21)
	r.commit("CREATE TABLE keyless (id int, version int); INSERT INTO keyless SELECT 0, generate_series(1, 6)", "c0.1", "c0.2", "c0.3", "c0.4", "c0.5", "c0.6")
	r.expectTrail()
	r.proxy.Inject(nil)

	r.proxy.Down.Store(true)
	r.churn(41)
	r.shop.Waits("REST proxy", r.topic(), "503")
	r.proxy.Down.Store(false)
	r.expectTrail()
	histories := r.histories()
	for id := 1; id <= 60; id++ {
		if got, want := fmt.Sprint(histories[fmt.Sprintf(`{"id":%d}`, id)]), fmt.Sprintf("[c%d.0 u%[1]d.1 u%[1]d.2 d%[1]d x%[1]d]", id); got != want {
			t.Errorf("a row's records are %s, want %s", got, want)
		}
	}
	if n := r.kafka.Count(t, r.topic()); n <= 301 {
		t.Errorf("the topic has %d records, so none that lacked a report was sent again", n)
	}

	// One record is never confirmed while all around it are, and then the worker dies.
	var denials atomic.Int32
	r.proxy.Inject(func(records []*kgo.Record) standin.Faults {
		i := slices.IndexFunc(records, func(r *kgo.Record) bool { return string(r.Key) == `{"id":70}` })
		if i >= 0 {
			denials.Add(1)
		}
		return standin.Faults{Codes: map[int]int{i: 50003}}
	})
	r.churn(61)
	r.shop.Await(func() error {
		if n := denials.Load(); n < 8 { // by when an offset was due
			return fmt.Errorf("the record was sent %d times", n)
		}
		return nil
	})
	r.shop.Worker.Kill(t)
	r.proxy.Inject(nil)
	r.shop.Worker.Start(t)
	r.expectTrail()
	for key, history := range r.histories() {
		if key != `{"id":0}` && history[len(history)-1][0] != 'x' {
			t.Errorf("the records of %s end in %s", key, history)
		}
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t, nil)
	r.proxy.Elsewhere.Store(true)
	r.shop.Submit()
	r.shop.Fails("404", "the same cluster")
	r.proxy.Elsewhere.Store(false)
	r.shop.Stop()
	r.shop.Resume()
	r.start()

	r.commit("INSERT INTO item SELECT n, 0, CASE n WHEN 3 THEN repeat('x', 600000) END FROM generate_series(1, 5) n", "c1.0", "c2.0", "c4.0", "c5.0")
	r.shop.Fails(r.topic(), `key {"id":3}`, "max.message.bytes")
	r.shop.Stop()
	r.shop.Resume("errors.tolerance=all")
	r.expectTrail()

	// A fault of the topic is never skipped.
	r.proxy.Inject(func([]*kgo.Record) standin.Faults { return standin.Faults{Codes: map[int]int{0: 40301}} })
	r.commit("INSERT INTO item VALUES (6, 0)", "c6.0")
	r.shop.Fails("40301", "write to the topic")
	r.proxy.Inject(nil)
	r.shop.Stop()
	r.shop.Resume()
	r.expectTrail()
}

func TestAnExactlyOnceWorkerRefusesAProxy(t *testing.T) {
	r := newRig(t, map[string]string{"exactly.once.source.support": "enabled"})
	r.shop.Refused("rest.proxy.url", "at least once", "exactly.once.source.support=enabled")
	r.shop.Set("exactly.once.support=required")
	r.shop.Refused("exactly.once.support=required")
}

func TestRecordsAreTheSameAsWithoutAProxy(t *testing.T) {
	r := newRig(t, nil)
	direct := r.shop.Worker.NewConnector(t, "direct", r.db.ConnectorConfig())
	direct.Submit("topic.prefix=direct"+r.db.Name, "slot.name=direct"+r.db.Name, "publication.name=direct",
		fmt.Sprint("topic.creation.default.partitions=", partitions), "topic.creation.default.replication.factor=1")
	r.db.AwaitStreaming(t, "direct"+r.db.Name)
	var sent atomic.Int32
	r.proxy.Inject(func(records []*kgo.Record) standin.Faults {
		sent.Add(int32(len(records)))
		return standin.Faults{}
	})
	r.start()
	r.db.Exec(t, "INSERT INTO item SELECT generate_series(1, 20), 0; UPDATE item SET id = 21 WHERE id = 1; DELETE FROM item WHERE id = 2")

	const n = 1 + 20 + 3 + 2
	got, want := r.kafka.AwaitRecords(t, r.topic(), n), r.kafka.AwaitRecords(t, "direct"+r.topic(), n)
	if sent.Load() != n {
		t.Errorf("the proxy got %d records, want %d", sent.Load(), n)
	}
	for _, records := range [][]*kgo.Record{got, want} {
		slices.SortStableFunc(records, func(a, b *kgo.Record) int { return bytes.Compare(a.Key, b.Key) })
	}
	sketch := func(record *kgo.Record) []any {
		headers := slices.DeleteFunc(record.Headers, func(h kgo.RecordHeader) bool { return bytes.Contains([]byte(h.Key), []byte(".context.")) })
		return []any{record.Partition, string(record.Key), r.describe(record), fmt.Sprintf("%s", headers)}
	}
	for i := range want {
		if g, w := sketch(got[i]), sketch(want[i]); !reflect.DeepEqual(g, w) {
			t.Errorf("through the proxy a record is %v, and without it %v", g, w)
		}
	}
}

func TestLoginsOverTLS(t *testing.T) {
	r := newRig(t, nil)
	authority := testbed.NewAuthority(t)
	certificate, err := tls.LoadX509KeyPair(authority.Issue(t, "127.0.0.1"))
	r.Must(err)
	var wanted atomic.Value
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch id, secret, _ := req.BasicAuth(); {
		case req.URL.Path == "/token" && id == "shop" && secret == "sesame":
			fmt.Fprint(w, `{"access_token":"granted","expires_in":600}`)
		case req.Header.Get("Authorization") == wanted.Load():
			http.StripPrefix("/kafka", r.proxy).ServeHTTP(w, req)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // of the handshakes that are meant to fail
	server.StartTLS()
	t.Cleanup(server.Close)

	r.shop.Submit("rest.proxy.url=" + server.URL + "/kafka/")
	r.shop.Waits("not trusted")
	r.shop.Submit("rest.proxy.ssl.truststore.location=" + authority.CertFile)
	r.shop.Fails("401", "rest.proxy.basic.auth")
	const auth = "rest.proxy.bearer.auth."
	for i, login := range [][]string{
		{"Basic YTpi", "rest.proxy.basic.auth.user.info=a:b"},
		{"Bearer fixed", "rest.proxy.basic.auth.user.info", auth + "token=fixed"},
		{"Bearer granted", auth + "token", auth + "issuer.endpoint.url=" + server.URL + "/token", auth + "client.id=shop", auth + "client.secret=sesame"},
	} {
		r.shop.Stop()
		wanted.Store(login[0])
		r.shop.Resume(login[1:]...)
		r.expectTrail()
		r.commit(fmt.Sprintf("UPDATE item SET version = %d", i+1), fmt.Sprint("u0.", i+1))
		r.expectTrail()
	}
	r.shop.Set(auth + "token=fixed")
	r.shop.Refused("only one of")
}
