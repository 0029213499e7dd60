package standin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A Proxy has the routes of Confluent's REST Proxy v3 that a producer needs, before
// a real broker. A request that departs from them fails the test. It is an [http.Handler].
type Proxy struct {
	// Down has it answer 503, and Elsewhere serve another cluster.
	Down, Elsewhere atomic.Bool

	t       testbed.T
	client  *kgo.Client
	cluster string
	routes  http.ServeMux

	mu   sync.Mutex
	plan func([]*kgo.Record) Faults
}

// Faults are what befalls one request.
type Faults struct {
	// Codes fails the records at these indexes, unwritten.
	Codes map[int]int
	// Backward writes the last record first, as retries of the proxy's producer can.
	Backward bool
	// Unreported is how many of the last records get no report, written or not.
	// Abort then breaks the connection; otherwise the reply ends as if it were whole.
	Unreported int
	Abort      bool
}

// NewProxy returns a proxy that does not listen.
func NewProxy(t testbed.T, kafka *testbed.Kafka) *Proxy {
	p := &Proxy{t: t, client: kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))}
	described, err := kmsg.NewPtrMetadataRequest().RequestWith(context.Background(), p.client)
	if err != nil {
		t.Fatalf("ask for the cluster's id: %v", err)
	}
	p.cluster = *described.ClusterID
	p.routes.HandleFunc("GET /v3/clusters/{cluster}", p.describe)
	p.routes.HandleFunc("POST /v3/clusters/"+p.cluster+"/topics/{topic}/records", p.produce)
	p.routes.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		p.depart(w, req, errors.New("there is no such operation"))
	})
	return p
}

// Inject has plan choose the faults of each request from now on, one call at a time.
// nil ends that.
func (p *Proxy) Inject(plan func([]*kgo.Record) Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan = plan
}

func (p *Proxy) faultsOf(records []*kgo.Record) Faults {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.plan == nil {
		return Faults{}
	}
	return p.plan(records)
}

type object = map[string]any

func failure(code int, message string) object { return object{"error_code": code, "message": message} }

func reply(w http.ResponseWriter, status int, objects ...object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	for _, o := range objects {
		_ = json.NewEncoder(w).Encode(o) // the client has gone
	}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch {
	case req.URL.RawQuery != "":
		p.depart(w, req, errors.New("it takes no parameters"))
	case p.Down.Load():
		reply(w, http.StatusServiceUnavailable, failure(http.StatusServiceUnavailable, "the proxy is down"))
	default:
		p.routes.ServeHTTP(w, req)
	}
}

func (p *Proxy) depart(w http.ResponseWriter, req *http.Request, how error) {
	p.t.Errorf("%s %s departs from the proxy's API: %v", req.Method, req.URL, how)
	reply(w, http.StatusBadRequest, failure(http.StatusBadRequest, how.Error()))
}

func (p *Proxy) describe(w http.ResponseWriter, req *http.Request) {
	if id := req.PathValue("cluster"); id != p.cluster || p.Elsewhere.Load() {
		reply(w, http.StatusNotFound, failure(http.StatusNotFound, "Cluster "+id+" cannot be found."))
		return
	}
	reply(w, http.StatusOK, object{"kind": "KafkaCluster", "cluster_id": p.cluster})
}

func (p *Proxy) produce(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the client has gone
	}
	records, err := parseRecords(req.PathValue("topic"), body)
	if req.Header.Get("Content-Type") != "application/json" || len(records) > 1 && !slices.Contains(req.TransferEncoding, "chunked") {
		err = errors.New("the body is no chunked stream of application/json")
	}
	if err != nil {
		p.depart(w, req, err)
		return
	}
	faults := p.faultsOf(records)
	reports := make([]object, len(records))
	order := slices.All(records)
	if faults.Backward {
		order = slices.Backward(records)
	}
	var written sync.WaitGroup
	for i, r := range order {
		if code := faults.Codes[i]; code != 0 {
			reports[i] = failure(code, "an injected fault")
			continue
		}
		written.Add(1)
		p.client.Produce(context.Background(), r, func(r *kgo.Record, err error) {
			defer written.Done()
			reports[i] = p.reportOn(r, err)
		})
	}
	written.Wait()
	reply(w, http.StatusOK, reports[:len(reports)-faults.Unreported]...)
	if faults.Abort {
		_ = http.NewResponseController(w).Flush() // the client has gone
		panic(http.ErrAbortHandler)
	}
}

func (p *Proxy) reportOn(r *kgo.Record, err error) object {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
		return failure(50002, refusal.Description)
	} else if err != nil {
		return failure(50003, err.Error())
	}
	return object{"error_code": http.StatusOK, "cluster_id": p.cluster, "topic_name": r.Topic, "partition_id": r.Partition, "offset": r.Offset, "timestamp": r.Timestamp.UTC()}
}
