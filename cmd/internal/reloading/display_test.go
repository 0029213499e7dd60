package reloading

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
)

func TestATerminalGetsABarThatIsDrawnOver(t *testing.T) {
	var out strings.Builder
	d := newDisplay(Options{Out: &out})
	d.terminal = true
	reloads := []tabular.Reload{
		{Table: "public.\x1b[2Jitem", State: tabular.ReloadRunning, EstimatedRows: 100_000}, {Table: "public.line", State: tabular.ReloadQueued},
	}
	now := time.Now()
	for _, step := range []struct {
		change func()
		outage error
		want   string
	}{
		{func() {}, nil, "\rpublic. [2Jitem [--------------------]  0% 0 rows\x1b[K"},
		{func() { reloads[0].Rows = 50_000 }, nil, "\rpublic. [2Jitem [##########----------] 50% 50,000 rows, 25,000/s, 3s left\x1b[K"},
		{func() { reloads[0].Rows = 120_000 }, errors.New("no answer"), "\r\x1b[KWaiting: no answer\n\rpublic. [2Jitem [###################-] 99% 120,000 rows, 30,000/s\x1b[K"},
		{func() { reloads[0].State = tabular.ReloadCompleted }, nil, "\r\x1b[Kpublic. [2Jitem: completed, 120,000 rows\n\rpublic.line 0 rows, queued\x1b[K"},
		{func() { reloads[1].State, reloads[1].Error = tabular.ReloadFailed, "why" }, nil, "\r\x1b[Kpublic.line: failed, 0 rows; why\n"},
	} {
		out.Reset()
		step.change()
		if err := d.show(reloads, step.outage, now); err != nil || out.String() != step.want {
			t.Errorf("got %q and %v, want %q", out.String(), err, step.want)
		}
		now = now.Add(2 * time.Second)
	}
	if err := verdict(reloads); err == nil {
		t.Error("a failed table does not fail the command")
	}
}
