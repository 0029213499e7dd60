package terminal

import "testing"

func TestNothingThatSteersIsLeft(t *testing.T) {
	const text = "é\x1b[2J\u009b\u202ea\r\n\tb"
	for want, got := range map[string]string{
		`é\u001b[2J\u009b\u202ea\u000d\u000a\u0009b`: Escape(text),
		`é\u001b[2J\u009b\u202ea\u000d` + "\n\tb":    EscapeLines(text),
		"é [2J a b": OneLine(text),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
