package cmd

import (
	"os"
	"strings"
	"testing"
)

func TestMistakesOnTheCommandLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"shop.json": `{"name":"shop"}`, "copy.json": `{"name":"shop","config":{}}`, "shop.txt": `{"name":"shop"}`,
		"broken.json": "{\n\"name\": \"shop\",\n}", "shop.properties": "connector.class=Postgres", "empty.properties": "",
		"partial.properties": "bootstrap.servers=127.0.0.1:1",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"missing.properties":               "missing.properties",
		"shop.txt":                         "shop.txt is a connector's file",
		"shop.properties":                  "shop.properties is a connector's file",
		"empty.properties shop.properties": `shop.properties: the connector has no "name"`,
		"broken.json":                      "broken.json: malformed JSON in line 3",
		"shop.json copy.json":              "both hold a connector named shop",
		"partial.properties":               `Missing required configuration "group.id"`,
		"--log-level=loud":                 "debug, info, warn or error",
		"--port=1":                         "see spoor run --help",
	} {
		root := newRootCommand(nil)
		root.SetArgs(strings.Fields("run " + args))
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("run %s gave %v, want %q", args, err, want)
		}
	}
}

func TestAWorkerOnTheEmbeddedBrokerListensOnLoopback(t *testing.T) {
	for _, c := range []struct {
		given map[string]string
		want  string
	}{
		{nil, "http://127.0.0.1:8083"},
		{map[string]string{"listeners": "http://:9000,http://0.0.0.0:9001"}, "http://127.0.0.1:9000,http://0.0.0.0:9001"},
	} {
		if got := embeddedProperties(c.given, "127.0.0.1:1")["listeners"]; got != c.want {
			t.Errorf("%v gave %s", c.given, got)
		}
	}
}

func TestARealClustersFileNeverRunsOnTheEmbeddedBroker(t *testing.T) {
	err := node{properties: map[string]string{"bootstrap.server": "kafka:9092", "offset.storage.topic": "offsets"}}.run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "no bootstrap.servers") {
		t.Errorf("got %v", err)
	}
}

func TestSpacesAroundAConnectorsName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, text := range []string{`{"name":"shop "}`, `{"name":" shop","config":{"name":"shop "}}`} {
		if err := os.WriteFile("shop.json", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := readConnector("shop.json"); err != nil || c.Name != "shop" || len(c.Config) > 0 {
			t.Errorf("%s gave %+v, %v", text, c, err)
		}
	}
}
