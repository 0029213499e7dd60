package gtid

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"pgregory.net/rapid"
)

const (
	a = "aaaaaaaa-0000-1111-2222-333333333333"
	b = "bbbbbbbb-0000-1111-2222-333333333333"
)

func parse(t rapid.TB, text string) *Set {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Hazard M13.
func TestTextIsDebeziums(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "",
		a + ":7":                               a + ":7-7",
		a + ":8-9:1-5":                         a + ":1-5:8-9",
		b + ":1-2,\n" + a + ":3," + b + ":3-4": a + ":3-3," + b + ":1-4",
		strings.ToUpper(a) + ":1-5:7:ZZ:3:aa:1," + a + ":zz:4": a + ":1-5:7-7:aa:1-1:zz:3-4",
		a + ":tag:1-2":              a + ":tag:1-2",
		"5-1-9, 0-2-4,0-1-3":        "0-2-4,5-1-9",
		"0-1-18446744073709551615":  "0-1-18446744073709551615",
		a + ":9223372036854775806,": a + ":9223372036854775806-9223372036854775806",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{a, a + ":", a + ":0", a + ":5-3", a + ":tag", a + ":1-", "x:1", "0-1", "0-1-2-3", "0-1-2," + a + ":1", a + ":9223372036854775808"} {
		if s, err := Parse(text); err == nil {
			t.Errorf("%q is accepted, as %v", text, s)
		}
	}
}

func TestMariaDBGoesByDomain(t *testing.T) {
	s := parse(t, "0-1-10,3-1-2")
	if !s.ContainsAll(parse(t, "0-2-9")) || s.ContainsAll(parse(t, "0-1-11")) || s.ContainsAll(parse(t, "1-1-1")) {
		t.Error("containment does not go by domain and number")
	}
	other := parse(t, "0-2-12,3-1-1,4-1-1")
	got := fmt.Sprint(s.Union(other), s.Subtract(other), other.Filter(func(source string) bool { return source == "0-2" }))
	if want := "0-2-12,3-1-2,4-1-1 3-1-2 0-2-12"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if s.Add(ID{MariaDB: true, Server: 2, Number: 4}); s.String() != "0-2-4,3-1-2" {
		t.Errorf("the last in the log is not the last of its domain: %v", s)
	}
}

func everyID() (ids []ID) {
	for _, first := range []byte{0xaa, 0x0b} {
		for _, tag := range []string{"", "t", "tag"} {
			for n := range uint64(9) {
				ids = append(ids, ID{UUID: [16]byte{first, 15: 1}, Tag: tag, Number: n + 1})
			}
		}
	}
	return ids
}

func drawSet(t *rapid.T) (*Set, map[ID]bool) {
	s, twin := &Set{}, map[ID]bool{}
	for _, id := range rapid.SliceOfN(rapid.SampledFrom(everyID()), 0, 80).Draw(t, "ids") {
		s.Add(id)
		twin[id] = true
	}
	return s, twin
}

func TestSetsAgreeWithMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, inX := drawSet(t)
		y, inY := drawSet(t)
		union, rest, all := x.Union(y), x.Subtract(y), true
		var listed []string
		for _, id := range everyID() {
			if x.Contains(id) != inX[id] || union.Contains(id) != (inX[id] || inY[id]) || rest.Contains(id) != (inX[id] && !inY[id]) {
				t.Fatalf("%v: %v and %v have the union %v and the difference %v", id, x, y, union, rest)
			}
			if all = all && (inX[id] || !inY[id]); inX[id] {
				listed = append(listed, id.String())
			}
		}
		if x.ContainsAll(y) != all || !union.ContainsAll(y) || !rest.Union(y).Equal(union) {
			t.Fatalf("containment of %v in %v", y, x)
		}
		if again := parse(t, strings.Join(listed, ",")); again.String() != x.String() || !parse(t, x.String()).Equal(x) {
			t.Fatalf("%v reads back as %v", x, again)
		}
		theirs, err := mysql.ParseMysqlGTIDSet(x.String())
		if err != nil || !bytes.Equal(theirs.Encode(), x.AppendWire(nil)) {
			t.Fatalf("go-mysql encodes %v otherwise: %v", x, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{a + ":1-5:7:ZZ:3:aa:1,\n" + b + ":9223372036854775807", a + ":8-9:1-7,", "5-1-9, 0-2-4,0-1-3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		if again := parse(t, s.String()); !again.Equal(s) || again.String() != s.String() || !s.Union(s).Equal(s) || s.Subtract(s).String() != "" {
			t.Fatalf("%v reads back as %v, has the union %v with itself, and the difference %v", s, again, s.Union(s), s.Subtract(s))
		}
	})
}

func TestAddingAndPrintingDoNotAllocate(t *testing.T) {
	for _, id := range []ID{{UUID: [16]byte{1}, Tag: "t"}, {MariaDB: true}} {
		s, text := &Set{}, make([]byte, 0, 200)
		if n := testing.AllocsPerRun(100, func() {
			id.Number++
			s.Add(id)
			text = id.Append(s.Append(text[:0]))
		}); n > 0 {
			t.Errorf("%v allocations for %s", n, text)
		}
	}
}
