package consumer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

// A tail is a running spoor tail.
type tail struct {
	cmd    *exec.Cmd
	out    io.ReadCloser
	errors strings.Builder
}

func startTail(t *testing.T, args ...string) *tail {
	t.Helper()
	binary := testbed.SpoorBinary(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*testbed.Patience)
	p := &tail{cmd: exec.CommandContext(ctx, binary, append([]string{"tail"}, args...)...)}
	p.cmd.Stderr = &p.errors
	var err error
	if p.out, err = p.cmd.StdoutPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait() // the test has usually waited already
	})
	return p
}

func (s *shop) tail(args ...string) *tail {
	return startTail(s.T, append([]string{s.db.Name, "--bootstrap-server", kafka.BootstrapServers()}, args...)...)
}

// finish returns the rest of the output, once the command has ended with status 0
// and no message.
func (p *tail) finish(t *testing.T) string {
	t.Helper()
	out, _ := io.ReadAll(p.out) // a test may have closed it
	if err := p.cmd.Wait(); err != nil || p.errors.Len() > 0 {
		t.Fatalf("%v: %s", err, &p.errors)
	}
	return string(out)
}

func (p *tail) expectFailure(t *testing.T, text string) {
	t.Helper()
	out, _ := io.ReadAll(p.out) // Wait tells how it went
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != 1 || len(out) > 0 || !strings.Contains(p.errors.String(), text) {
		t.Errorf("%v printed %q, and ended with %v: %s; want %q", p.cmd.Args[1:], out, err, &p.errors, text)
	}
}

func TestTail(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.exec("ALTER TABLE b ADD note text; INSERT INTO a VALUES (1)")
		s.stream(map[string]string{"topic.creation.default.partitions": "1", "value.converter": "org.apache.kafka.connect.json.JsonConverter"})
		s.exec(`INSERT INTO b VALUES (2, 0, E'\x1b[2J\u009b'); DELETE FROM a`, "INSERT INTO a VALUES (3)")
		r := s.open(fromBeginning)
		for range 3 {
			_, err := r.Next(r.ctx)
			s.Must(err)
		}

		want := strings.NewReplacer("TIME", `\S+Z`, "LSN", "0x[0-9A-F]{20}", "MARK", `[\w-]+`, "DB", s.db.Name, "@N", `@\d+`, "ESC", `\\u001[bB]`).Replace(regexp.QuoteMeta(`SNAPSHOT TIME
  read     DB.public.a/0@N {"id":1} {"id":1,"n":0}
END 1 change, bookmark MARK

BEGIN TIME LSN
  insert   DB.public.b/0@N {"id":2} {"id":2,"n":0,"note":"ESC[2J\u009b"}
  delete   DB.public.a/0@N {"id":1} {"id":1,"n":0} -> (deleted)
           DB.public.a/0@N {"id":1} (tombstone)
END 2 changes, bookmark MARK
`))
		if got := s.tail("--from-beginning", "--to-end").finish(s.T); !regexp.MustCompile("^" + want).MatchString(got) {
			s.Errorf("got\n%s\nwant\n%s", got, want)
		}

		describe := func(out string) (all []string, first string) {
			for line := range strings.Lines(out) {
				var tx struct {
					Bookmark string
					Load     bool
					Changes  []struct {
						Topic string
						Key   row
						Value *struct{ Payload event }
					}
				}
				s.Must(json.Unmarshal([]byte(line), &tx))
				all, first = append(all, fmt.Sprint(tx.Load)), cmp.Or(first, tx.Bookmark)
				for _, c := range tx.Changes {
					if c.Value != nil {
						all = append(all, fmt.Sprint(strings.TrimPrefix(c.Topic, s.topic("")), ".", c.Value.Payload.Op, c.Key.ID))
					}
				}
			}
			return all, first
		}
		all, bookmark := describe(s.tail("--from-beginning", "--to-end", "--json").finish(s.T))
		rest, _ := describe(s.tail("--from", bookmark, "--topic", s.topic("b"), "--to-end", "--json").finish(s.T))
		if got := fmt.Sprint(all, rest); got != "[true a.r1 false b.c2 a.d1 false a.c3] [false b.c2]" {
			s.Errorf("got %s", got)
		}
		s.expire(s.topic("b"))
		s.tail("--from", bookmark).expectFailure(s.T, trail.ErrRemoved.Error())
	})
}

func TestTailEndsQuietly(t *testing.T) {
	inBothModes(t, func(s *shop) {
		s.stream(map[string]string{"trail.topic": s.db.Name + "-renamed"})
		properties := filepath.Join(s.TempDir(), "client.properties")
		s.Must(os.WriteFile(properties, []byte("bootstrap.servers="+kafka.BootstrapServers()), 0o600))
		args := []string{"--trail-topic", s.db.Name + "-renamed", "--command-config", properties, "--from-beginning", "--json"}
		interrupted, piped := startTail(s.T, args...), startTail(s.T, args...)
		for _, p := range []*tail{interrupted, piped} {
			_, err := bufio.NewReader(p.out).ReadString('\n')
			s.Must(err)
		}
		s.Must(interrupted.cmd.Process.Signal(os.Interrupt))
		interrupted.finish(s.T)
		s.Must(piped.out.Close())
		s.exec("INSERT INTO a VALUES (1)")
		piped.finish(s.T)
	})
}

func TestTailRefuses(t *testing.T) {
	t.Parallel()
	for text, args := range map[string][]string{
		"topic.prefix, as in":      {},
		"bookmark is damaged":      {"shop", "--from", "nonsense"},
		"--from is empty":          {"shop", "--from", ""},
		"add --from-beginning or":  {"shop", "--to-end"},
		"the topic does not exist": {"shop", "--from-beginning", "--to-end"},
		"--command-config":         {"shop", "--command-config", filepath.Join(t.TempDir(), "missing")},
		"reach the brokers":        {"shop", "--bootstrap-server", fmt.Sprint("127.0.0.1:", testbed.FreePort(t))},
	} {
		startTail(t, append([]string{"--bootstrap-server", kafka.BootstrapServers()}, args...)...).expectFailure(t, text)
	}
}
