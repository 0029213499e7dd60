package pattern

import "testing"

func FuzzALiteralMatchesAsTheEngineDoes(f *testing.F) {
	for _, expr := range []string{"", `public\.item`, "public.item", `a\(b\) c#-&`, `k\\`, "k", `\d`, `\Qk\E`, "é", "k\n"} {
		for _, s := range []string{"", "public.item", "PUBLIC.Item", "publicXitem", "public.items", "a(b) c#-&", `k\`, "K", "\u212a", "d", "É", "k\n"} {
			f.Add(expr, s, true)
			f.Add(expr, s, false)
		}
	}
	if p, _ := CompileFold(`public\.item`); p.literal == nil {
		f.Error("a table's name is not taken for a literal")
	}
	f.Fuzz(func(t *testing.T, expr, s string, fold bool) {
		p, err := compile(expr, flags{fold: fold})
		if err != nil || p.literal == nil {
			return
		}
		if want, err := p.whole.MatchString(s); err == nil && p.literal.matches(s) != want {
			t.Errorf("%q on %q, folding %t: the engine says %t", expr, s, fold, want)
		}
	})
}
