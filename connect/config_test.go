package connect

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

var (
	sample = &Settings{}

	host   = sample.String("host").Required().Formerly("server")
	secret = sample.Password("secret").Check(func(s string) error {
		if strings.Contains(s, "bad") {
			return errors.New("it is too weak")
		}
		return nil
	})
	mode    = sample.Group("Modes").Enum("mode", "fast", "safe").Default("safe").FormerValue("quick", "fast").RefuseValue("custom", "it needs a JVM")
	enabled = sample.Bool("enabled").Default("false")
	port    = sample.Int("port", Int, 1, 65535).Default("5432")
	wait    = sample.Millis("wait.ms", Long, 0).Default("10")
	tables  = sample.List("tables")
	cuts    = sample.List("cut.to.<n>.chars")
)

func init() {
	sample.NoEffect("heap", Int, "", "There is no JVM.")
	sample.Refuse("maker", Class, "Default", "It needs a JVM.")
}

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	cfg, problems := sample.Parse(map[string]string{
		"host": " db ", "secret": " pw ", "mode": "FAST", "enabled": "TRUE ", "port": "", "wait.ms": "9223372036854775807",
		"tables": "a, b,,", "cut.to.5.chars": "c", "heap": "huge", "maker": "Default",
	})
	got := []any{host.Get(cfg), secret.Get(cfg), mode.Get(cfg), enabled.Get(cfg), port.Get(cfg), port.IsSet(cfg), wait.Get(cfg) > 200*365*24*time.Hour, tables.Get(cfg), cuts.Members(cfg)}
	want := []any{"db", " pw ", "fast", true, int64(5432), false, true, []string{"a", "b"}, []Member[[]string]{{"cut.to.5.chars", []string{"5"}, []string{"c"}}}}
	if len(problems) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v, want %v", got, problems, want)
	}
}

func TestEachBadValueIsNamedWithItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"host", " ", "Missing required"}, {"mode", "slow", "fast, safe"}, {"mode", "custom", "needs a JVM"}, {"enabled", "yes", "true or false"},
		{"port", "0", "at least 1"}, {"port", "65536", "no more than"}, {"port", "1.5", "Not a number"}, {"maker", "Mine", "needs a JVM"}, {"secret", "bad one", "[hidden]"},
	} {
		raw := map[string]string{"host": "db"}
		raw[c[0]] = c[1]
		_, problems := sample.Parse(raw)
		if err := Failure(problems); err == nil || len(problems) != 1 || problems[0].Key != c[0] || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "bad one") {
			t.Errorf("%s=%s gives %v, want %q", c[0], c[1], problems, c[2])
		}
	}
}

func TestOldSpellingsWorkWithAWarning(t *testing.T) {
	cfg, problems := sample.Parse(map[string]string{"server": "old", "mode": "Quick"})
	if host.Get(cfg) != "old" || mode.Get(cfg) != "fast" || len(problems) != 2 || Failure(problems) != nil {
		t.Errorf("got %q, %q and %v", host.Get(cfg), mode.Get(cfg), problems)
	}
	if cfg, problems = sample.Parse(map[string]string{"server": "old", "host": "new"}); host.Get(cfg) != "new" || len(problems) != 1 {
		t.Errorf("with both names, got %q and %v", host.Get(cfg), problems)
	}
}

func TestAnUnknownKeyGetsTheNearestName(t *testing.T) {
	problems := UnknownKeys(map[string]string{"tabels": "", "server": "", "cut.to.7.chars": ""}, "x.", sample)
	if len(problems) != 1 || !problems[0].Warning || problems[0].Key != "x.tabels" || !strings.Contains(problems[0].Message, `"x.tables"`) {
		t.Errorf("got %v", problems)
	}
}

func TestARefusedURLIsQuotedWithoutItsLogin(t *testing.T) {
	set := new(Settings)
	set.String("url").Check(func(string) error { return errors.New("it has a user") })
	_, problems := set.Parse(map[string]string{"url": "https://me:p@ss@host/path"})
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "https://[hidden]@host/path") {
		t.Errorf("got %v", problems)
	}
}
