package sdk

import (
	"errors"
	"fmt"
	"testing"

	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
)

func TestValues(t *testing.T) {
	row := Struct(Field{"id", Int(-7)}, Field{"name", Text("Ada")}, Field{"note", Value{}}).With("paid", Bool(true)).With("name", Float(0.5))
	got := fmt.Sprint(row.Field("id").Int(), row.Field("name").Float(), row.Field("paid").Bool(), row.Field("note").IsNull(), row.Field("none").Field("x").IsNull(),
		row.Field("id").Text() == "", row.Field("name").Int(), len(row.Fields()), row.Without("id", "note", "none").Fields()[1].Name, Value{}.Without("id").With("a", row).IsNull())
	if want := "-7 0.5 true true true true 0 4paidtrue"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAGuestHandsBackWhatItWasGiven(t *testing.T) {
	var g guest
	Register(func(s Settings) (Session, error) {
		return SessionFunc(func(op *Operation) ([]Record, error) {
			if op.Table != s["table"] {
				return nil, errors.New("not mine")
			}
			return op.Default, nil
		}), s.Require("table")
	})
	failure := func(key, message string) string {
		return string(abi.AppendText(abi.AppendText([]byte{abi.Failed}, key), message))
	}
	operation := func(table, records string) string {
		b := abi.AppendText(append([]byte{'c'}, make([]byte, 20)...), table)
		return string(append(b, make([]byte, 3*4+5*abi.HeadSize)...)) + records
	}
	records := string(abi.AppendU32(abi.AppendText(abi.AppendU32(nil, 1), "topic"), 3)) + string(Text("k").bytes+abi.NullValue) +
		string(appendFields(abi.AppendU32(nil, 1), []Field{{"h", Raw([]byte{0})}}))
	expect := func(got []byte, want string) {
		t.Helper()
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(g.start("\x00\x00\x00\x00"), failure("table", "this setting is required"))
	expect(g.start(string(abi.AppendText(abi.AppendText(abi.AppendU32(nil, 1), "table"), "t"))), "\x00")
	expect(g.process(operation("t", records)), "\x00"+records)
	expect(g.process(operation("u", records)), failure("", "not mine"))
	expect(g.end(), "\x00")
}
