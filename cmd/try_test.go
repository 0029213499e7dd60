package cmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/cmd/internal/builtin"
)

func TestTry(t *testing.T) {
	const (
		keyChange = `{"op":"u","table":"t","key":{"id":2},"old_key":{"id":1},"before":{"id":1},"after":{"id":2,"a":"x|\\\ny"},"user":"ada","transaction":"77"}`
		truncate  = `{"op":"t","topic":"t"}`
		opening   = `{"event":1,"topic":"sample.t","partition":null,"key":`
		journal   = `"A_TIMSTAMP":"2026-01-01 00:00:01.000000000000","A_CCID":"77","A_USER":"ada"},"headers":[]}` + "\n"
	)
	for _, c := range []struct{ args, events, want string }{
		{"row", "", `{"event":5,"topic":"sample.public.customers","partition":null,"key":{"id":1},"value":null,"headers":[]}`},
		{"row -", "\ufeff[\r\n" + keyChange + "\r\n]\r\n", opening + `{"id":1},"value":null,"headers":[]}` + "\n" + opening + `{"id":2},"value":{"id":2,"a":"x|\\\ny"},`},
		{"row -", truncate, "its topic keeps the old rows"},
		{"row - --set value.converter=StringConverter", `{"op":"c","after":{"n":1.5}}`, `"key":null,"value":"Struct{n=1.5}"`},
		{"row --set transforms=r --set transforms.r.type=RegexRouter --set transforms.r.regex=.* --set transforms.r.replacement=moved", "", `"topic":"moved"`},
		{"audit -", keyChange, opening + `{"id":2},"value":{"id":1,"a":null,"A_ENTTYP":"UB",` + journal + opening + `{"id":2},"value":{"id":2,"a":"x|\\\ny","A_ENTTYP":"UP",` + journal},
		{"audit - --set processor.audit.jcfs=enttyp->what", truncate, `"key":null,"value":{"what":"CR"}`},
		{"audit -", `{"op":"c","after":{"A_USER":1}}`, "event 1: processor audit: the record would have two fields named A_USER"},
		{"audit-row -", keyChange, `"value":{"beforeImage":{"id":1,"a":null},"afterImage":{"id":2,"a":"x|\\\ny"},"A_ENTTYP":"UP",` + journal},
		{"audit-row - --set processor.format=delimited --set processor.field.delimiter=|", keyChange,
			`"topic":"sample.t-audit","partition":0,"key":null,"value":"2026-01-01 00:00:01.000000000000|77|U|ada|1|\\N|2|x\\|\\\\\\ny"`},
		{"audit-row --set processor.format=delimited --set processor.field.delimiter=N", "", "processor.field.delimiter: give one punctuation mark"},
		{"audit-row --set processor.format=delimited --set processor.audit.jcfs=USER", "", "processor.audit.jcfs: a delimited line has a fixed layout"},
		{"audit-row --set processor.after.image.field.name=A_USER", "", "processor.after.image.field.name: another field has that name"},
		{"audit --set processor.audit.jcf=USER", "", `the nearest known name is \"processor.audit.jcfs\"`},
		{"missing.wasm", "", "missing.wasm: no such file"},
		{"rows", "", "It has: audit, audit-row, row"},
		{"row -", "", "there are no events"},
		{"row -", truncate + "\n{", "event 2: unexpected EOF"},
		{"row -", truncate + "]", "something that is no event follows event 1"},
		{"row -", `{"op":"d"}`, `event 1: a delete has "before"`},
		{"row -", `{"op":"c","afer":{}}`, `unknown field "afer"`},
		{"row -", `{"op":"u","before":{"a":1},"after":{"a":"1"}}`, `column "a" is INT64 and also STRING`},
	} {
		var out strings.Builder
		root := newRootCommand(builtin.Plugins())
		root.SetArgs(strings.Fields("try " + c.args))
		root.SetIn(strings.NewReader(c.events))
		root.SetOut(&out)
		root.SetErr(&out)
		if err := root.ExecuteContext(t.Context()); !strings.Contains(fmt.Sprint(&out, err), c.want) {
			t.Errorf("spoor try %s gave %v and\n%s\nwant %s", c.args, err, &out, c.want)
		}
	}
}
