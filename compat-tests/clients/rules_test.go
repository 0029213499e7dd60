package clients

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// call is for "METHOD PATH", which must give exactly that status.
func (s *shop) call(t *testing.T, request string, body any, status int) testbed.Reply {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	reply := s.Checked(method, path, body)
	if reply.Status != status {
		t.Fatalf("%s: got %s, want %d", request, reply, status)
	}
	return reply
}

// expectState also holds each state on the way to those that tools know.
func (s *shop) expectState(t *testing.T, state string) (status testbed.Status) {
	t.Helper()
	known := []string{"UNASSIGNED", "RUNNING", "PAUSED", "FAILED", "RESTARTING"}
	for _, task := range s.Status(t, "shop").Tasks {
		if !slices.Contains(known, task.State) {
			t.Errorf("a task is %s", task.State)
		}
	}
	return s.AwaitState(t, "shop", state)
}

func TestAConnectorsLifeKeepsTheRulesOfTools(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	text := func(request string) string { return string(bytes.TrimSpace(s.call(t, request, nil, 200).Body)) }
	same(t, "no connectors, after a trailing slash", "[]", text("GET /connectors/"))
	same(t, "no connectors, expanded", "{}", text("GET /connectors?expand=status&expand=info"))
	s.call(t, "GET /health", nil, 200)

	s.config["connector.class"] = "PostgresConnector"
	s.call(t, "POST /connectors/", map[string]any{"name": "shop", "config": s.config, "initial_state": "STOPPED"}, 201)
	s.expectState(t, "STOPPED")
	same(t, "no tasks", "[]", text("GET /connectors/shop/tasks/"))
	same(t, "no topics", `{"shop":{"topics":[]}}`, text("GET /connectors/shop/topics"))
	same(t, "no offsets", `{"offsets":[]}`, text("GET /connectors/shop/offsets"))
	for _, path := range []string{"/connectors/shop", "/connectors/shop/status", "/connectors?expand=status&expand=info"} {
		if body := text("GET " + path); !strings.Contains(body, `"tasks":[]`) || strings.Contains(body, `"tasks":null`) {
			t.Errorf("GET %s has no empty list of tasks: %s", path, body)
		}
	}

	// An operator PUTs again for as long as what it reads differs from what it sent.
	want := map[string]string{"name": "shop"}
	for key, value := range s.config {
		want[key] = fmt.Sprint(value)
	}
	var got map[string]string
	if s.call(t, "GET /connectors/shop/config", nil, 200).Decode(t, &got); !maps.Equal(got, want) {
		t.Errorf("the configuration came back as %v, want %v", got, want)
	}
	s.call(t, "PUT /connectors/shop/config", s.config, 200)

	// None of these has a body or a content type.
	s.call(t, "PUT /connectors/shop/resume", nil, 202)
	s.expectState(t, "RUNNING")
	s.db.AwaitStreaming(t, s.db.Name)
	s.call(t, "PUT /connectors/shop/pause/", nil, 202)
	s.expectState(t, "PAUSED")
	s.call(t, "PUT /connectors/shop/resume", nil, 202)
	s.call(t, "POST /connectors/shop/restart?includeTasks=false&onlyFailed=false", nil, 204)
	s.call(t, "POST /connectors/shop/tasks/0/restart", nil, 204)
	s.expectState(t, "RUNNING")
	s.call(t, "PUT /connectors/shop/topics/reset", nil, 202)

	// Redpanda Console drops the lines of a trace that end in ")", and shows what follows the first colon.
	s.fail(t, "shop")
	if trace, _ := s.expectState(t, "FAILED").Failure(); !regexp.MustCompile(`^\w+: .*too large.*[^)]$`).MatchString(trace) {
		t.Errorf("a console would not show the trace %q", trace)
	}

	s.call(t, "PUT /connectors/shop/stop", nil, 204)
	s.expectState(t, "STOPPED")
	var message map[string]string // Strimzi reads it as a map of texts
	s.call(t, "DELETE /connectors/shop/offsets", nil, 200).Decode(t, &message)
	same(t, "the members of the reply", "[message]", fmt.Sprint(slices.Sorted(maps.Keys(message))))
	var loggers map[string]map[string]any
	s.call(t, "GET /admin/loggers/", nil, 200).Decode(t, &loggers)
	same(t, "the members of a logger", "[last_modified level]", fmt.Sprint(slices.Sorted(maps.Keys(loggers["root"]))))

	s.call(t, "DELETE /connectors/shop", nil, 204)
	s.call(t, "GET /connectors/shop", nil, 404)
	testbed.Eventually(t, func() error {
		return testbed.Mentions(s.Call(t, http.MethodGet, "/connectors/shop/status", nil).String(), "404 ")
	})
}

type validation struct {
	ErrorCount int `json:"error_count"`
	Groups     []string
	Configs    []struct {
		Definition *struct {
			Name, Type, Importance, Width string
			Dependents                    []string
		}
		Value struct {
			Errors      []string
			Recommended []string `json:"recommended_values"`
		}
	}
}

func TestPluginsKeepTheRulesOfTools(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	var root struct{ Version string }
	s.call(t, "GET /", nil, 200).Decode(t, &root)
	var major, minor int // by which kcctl decides what it may call
	if _, err := fmt.Sscanf(root.Version, "%d.%d.", &major, &minor); err != nil || major*100+minor < 307 {
		t.Errorf("the version %q is not that of Kafka 3.7 or later", root.Version)
	}

	var plugins []struct{ Class, Type string }
	if s.call(t, "GET /connector-plugins/", nil, 200).Decode(t, &plugins); len(plugins) == 0 {
		t.Fatal("there are no plugins")
	}
	for _, plugin := range plugins {
		same(t, "the type of "+plugin.Class, "source", plugin.Type)
		simple := plugin.Class[strings.LastIndexByte(plugin.Class, '.')+1:]
		for _, class := range []string{plugin.Class, simple, strings.TrimSuffix(simple, "Connector")} {
			var v validation // as AKHQ asks for it, to build its forms
			s.call(t, "PUT /connector-plugins/"+class+"/config/validate", map[string]string{"connector.class": class, "topics": "getPlugins"}, 200).Decode(t, &v)
			checkDefinitions(t, class, v)
		}
	}

	reply := s.call(t, "POST /connectors", map[string]any{"name": "x", "config": map[string]string{"connector.class": "Missing"}}, 400)
	if err := testbed.Mentions(string(reply.Body), `"message":"Failed to find any class that implements Connector and which name matches Missing`); err != nil {
		t.Error(err)
	}
}

// checkDefinitions holds them to the closed lists of kafka-ui, and to having no null
// where a UI takes a length.
func checkDefinitions(t *testing.T, class string, v validation) {
	t.Helper()
	if v.ErrorCount == 0 || len(v.Groups) == 0 || len(v.Configs) < 50 {
		t.Errorf("%s: %d errors, %d groups and %d settings", class, v.ErrorCount, len(v.Groups), len(v.Configs))
	}
	kinds := regexp.MustCompile(`^(BOOLEAN|CLASS|DOUBLE|INT|LIST|LONG|PASSWORD|SHORT|STRING) (LOW|MEDIUM|HIGH) (NONE|SHORT|MEDIUM|LONG)$`)
	for i, c := range v.Configs {
		d := c.Definition
		if d == nil {
			t.Errorf("%s: setting %d has no definition", class, i)
		} else if !kinds.MatchString(d.Type+" "+d.Importance+" "+d.Width) || d.Dependents == nil || c.Value.Errors == nil || c.Value.Recommended == nil {
			t.Errorf("%s: %+v with %#v", class, *d, c.Value)
		}
	}
}

func TestTheBinaryHasNoneOfTheClients(t *testing.T) {
	info, err := buildinfo.ReadFile(testbed.SpoorBinary(t))
	if err != nil || len(info.Deps) == 0 {
		t.Fatalf("the binary lists no modules: %v", err)
	}
	for _, module := range info.Deps {
		if regexp.MustCompile(`connect-client|go-kafka-connect|resty|testify`).MatchString(module.Path) {
			t.Errorf("the binary has %s", module.Path)
		}
	}
}
