// Package standin has servers in place of those that cannot run in the tests.
package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/spoorcdc/spoor/compat-tests/apicurio"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A Registry is srfake with what that lacks: a request that Confluent's API does not
// define fails the test, and an Avro schema must be able to read the subject's latest.
type Registry struct {
	*srfake.Registry
	URL string
	// Down has it answer 503, and Lenient take any schema.
	Down, Lenient atomic.Bool

	t testbed.T
}

// newRegistry returns a registry that does not listen. It is an [http.Handler].
func newRegistry(t testbed.T) *Registry { return &Registry{Registry: srfake.NewRegistry(), t: t} }

// StartRegistry serves one on loopback until the test ends.
func StartRegistry(t testbed.T) *Registry {
	r := newRegistry(t)
	routes := http.NewServeMux()
	routes.Handle("/", r)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	r.URL = server.URL
	itself, err := sr.NewClient(sr.URLs(r.URL))
	if err != nil {
		t.Fatalf("%v", err)
	}
	routes.Handle("/apis/registry/", apicurio.Handler(itself))
	return r
}

// An operation is one of the API's, with the parameters and the members that it takes.
type operation struct {
	route               *regexp.Regexp
	parameters, members []string
}

var (
	registration = regexp.MustCompile(`^POST /subjects/([^/]+)/versions$`)
	schemaBody   = []string{"version", "id", "schemaType", "references", "metadata", "ruleSet", "schema", "schemaTagsToAdd", "schemaTagsToRemove", "propagateSchemaTags"}
	operations   = []operation{
		{registration, []string{"normalize", "format"}, schemaBody},
		{regexp.MustCompile(`^POST /subjects/[^/]+$`), []string{"normalize", "format", "deleted"}, schemaBody},
		{regexp.MustCompile(`^GET /subjects/[^/]+/versions/(latest|-1|[1-9]\d*)$`), []string{"format", "referenceFormat", "deleted", "findTags"}, nil},
		{regexp.MustCompile(`^GET /subjects/[^/]+/versions$`), []string{"deleted", "deletedOnly", "offset", "limit"}, nil},
		{regexp.MustCompile(`^GET /schemas/ids/\d+$`), []string{"subject", "format", "referenceFormat", "findTags", "fetchMaxId"}, nil},
		{regexp.MustCompile(`^GET /schemas/ids/\d+/(versions|subjects)$`), []string{"subject", "deleted", "offset", "limit"}, nil},
		{regexp.MustCompile(`^GET /associations/resources/[^/]+/[^/]+$`), []string{"resourceType", "associationType", "lifecycle", "offset", "limit"}, nil},
		{regexp.MustCompile(`^GET /schemas/guids/[0-9a-f-]{36}$`), []string{"format"}, nil},
		{regexp.MustCompile(`^GET /schemas/guids/[0-9a-f-]{36}/ids$`), nil, nil},
	}
)

func departure(route string, req *http.Request, body []byte) error {
	i := slices.IndexFunc(operations, func(op operation) bool { return op.route.MatchString(route) })
	if i < 0 {
		return fmt.Errorf("there is no such operation")
	}
	for name := range req.URL.Query() {
		if !slices.Contains(operations[i].parameters, name) {
			return fmt.Errorf("it takes no parameter %s", name)
		}
	}
	if operations[i].members == nil {
		return nil
	}
	if kind := req.Header.Get("Content-Type"); kind != "application/vnd.schemaregistry.v1+json" {
		return fmt.Errorf("the body is %s", kind)
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil || !bytes.HasPrefix(members["schema"], []byte(`"`)) {
		return fmt.Errorf("the body has no schema as a string: %s", body)
	}
	for name := range members {
		if !slices.Contains(operations[i].members, name) {
			return fmt.Errorf("it takes no member %s", name)
		}
	}
	return nil
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // one that is cut short is no JSON
	req.Body = io.NopCloser(bytes.NewReader(body))
	route := req.Method + " " + req.URL.EscapedPath()
	refuse := func(status int, message string) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]any{"error_code": status, "message": message}) // the client has gone
	}
	if err := departure(route, req, body); err != nil && req.Context().Err() == nil {
		r.t.Errorf("%s departs from the registry's API: %v", route, err)
	}
	switch subject := registration.FindStringSubmatch(route); {
	case r.Down.Load():
		refuse(http.StatusServiceUnavailable, "the registry is down")
	case subject != nil && !r.Lenient.Load() && !r.canRead(subject[1], body):
		// Registries word this in many ways, so spoor may not count on a column's name in it.
		refuse(http.StatusConflict, "Schema being registered is incompatible with an earlier schema")
	default:
		r.Handler().ServeHTTP(w, req)
	}
}

// Versions returns the schemas of a subject, the oldest first.
func (r *Registry) Versions(subject string) (all []sr.SubjectSchema) {
	for {
		next, ok := r.GetSchema(subject, len(all)+1)
		if !ok {
			return all
		}
		all = append(all, next)
	}
}

func (r *Registry) canRead(escapedSubject string, body []byte) bool {
	subject, _ := url.PathUnescape(escapedSubject) // net/http has refused bad escapes
	var given sr.Schema
	versions := r.Versions(subject)
	if json.Unmarshal(body, &given) != nil || len(versions) == 0 || given.Type != sr.TypeAvro ||
		slices.ContainsFunc(versions, func(v sr.SubjectSchema) bool { return strings.TrimSpace(v.Schema.Schema) == given.Schema }) {
		return true
	}
	reader, err1 := avro.Parse(given.Schema)
	writer, err2 := avro.Parse(versions[len(versions)-1].Schema.Schema)
	return err1 != nil || err2 != nil || avro.CheckCompatibility(writer, reader) == nil // one with references is not judged
}
