package loglevel

import (
	"io"
	"log/slog"
	"slices"
	"testing"
)

func TestLevelsGoDownTheNames(t *testing.T) {
	r := New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelWarn}))
	early, neighbour := r.Logger("io.debezium.Early").With("a", 1), r.Logger("io.debeziumx")
	if got := r.Set("io.debezium", "DEBUG"); !slices.Equal(got, []string{"io.debezium", "io.debezium.Early"}) {
		t.Errorf("set %v", got)
	}
	late := r.Logger("io.debezium.Late")
	if !early.Enabled(t.Context(), slog.LevelDebug) || !late.Enabled(t.Context(), slog.LevelDebug) {
		t.Error("a logger below the name is not at DEBUG")
	}
	if neighbour.Enabled(t.Context(), slog.LevelInfo) || r.Levels()[rootName] != (Level{Name: "WARN"}) {
		t.Errorf("other loggers have changed: %v", r.Levels())
	}
	r.Set("ROOT", "OFF")
	if late.Enabled(t.Context(), slog.LevelError) {
		t.Error("the root does not reach all loggers")
	}
}
