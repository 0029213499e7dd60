package intake

import (
	"testing"
	"time"
)

func TestATrickleIsSentAtOnceAndAFloodIsHeld(t *testing.T) {
	const ms = time.Millisecond
	var p Pacer
	for i, c := range []struct {
		read int
		held time.Duration
		want Step
	}{
		{300, 0, Step{Send: true, Pause: ms}},
		{floodRate, 0, Step{Pause: 2 * ms}},
		{floodRate, 2 * ms, Step{Send: true, Pause: ms}}, // half the rate, after twice the pause
		{socketBuffer, 0, Step{}},
		{1, 0, Step{Pause: ms}}, // the rest of that draught
		{1, 0, Step{Pause: 2 * ms}},
		{2 * floodRate, 2 * ms, Step{Pause: 4 * ms}},
		{4 * floodRate, 6 * ms, Step{Pause: 8 * ms}},
		{8 * floodRate, 14 * ms, Step{Pause: ms}}, // to see whether the server has more
		{floodRate, 15 * ms, Step{Pause: longestPause}},
		{3 * localWindow, longestHold, Step{Send: true, Pause: ms}},
		{backlogSign, ms, Step{Pause: ms}}, // it has
		{floodRate, 2 * ms, Step{Pause: longestPause}},
		{socketBuffer, longestHold, Step{Send: true}},
		{0, 0, Step{Pause: ms}},
		{0, 0, Step{Send: true}},
		{300, 0, Step{Send: true, Pause: ms}},
	} {
		if got := p.Step(c.read, c.held); got != c.want {
			t.Errorf("step %d is %+v, want %+v", i, got, c.want)
		}
	}
}
