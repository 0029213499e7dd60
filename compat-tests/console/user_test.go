package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// eyes finds things by what a person reads. An open dialog hides all else.
const eyes = `
const tidy = (text) => text.replace(/\s+/g, " ").trim();
const scope = () => document.querySelector("dialog[open]") ?? document.body;
const nameOf = (e) => tidy(e.getAttribute("aria-label") ?? (e.labels?.[0]?.querySelector("span") ?? e.labels?.[0] ?? e).innerText ?? "");
const named = (name, among) => [...scope().querySelectorAll(among)]
	.find((e) => e.checkVisibility() && (nameOf(e) === name || e.matches("summary") && nameOf(e).startsWith(name)));
`

// The kinds of element that a name is looked for among.
const (
	controls = "a, button, summary, input[type=checkbox]"
	inputs   = "input:not([type=checkbox]), select, textarea"
)

// A user works the console. Each method waits until it can do what it says.
type user struct {
	t   *testing.T
	tab context.Context
	// secrets must never be in the page's markup.
	secrets []string
}

func newUser(t *testing.T, secrets ...string) *user {
	u := &user{t: t, tab: startBrowser(t), secrets: secrets}
	u.do(chromedp.EmulateViewport(1280, 800))
	return u
}

func (u *user) do(actions ...chromedp.Action[chromedp.Void]) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.tab, testbed.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		u.t.Fatal(err)
	}
}

// ask calls a JavaScript function in the page.
func ask[T any](u *user, function string, args ...any) T {
	u.t.Helper()
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		u.t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(u.tab, testbed.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf("{%s; (%s)(...%s)}", eyes, function, list), chromedp.EvalAwaitPromise))
	if err != nil {
		u.t.Fatalf("%s: %v", function, err)
	}
	return value
}

func (u *user) await(check func() error) {
	u.t.Helper()
	testbed.Eventually(u.t, func() error {
		if err := check(); err != nil {
			return fmt.Errorf("%w\nThe page shows: %.3000s", err, u.text())
		}
		return nil
	})
	markup := ask[string](u, `() => document.documentElement.outerHTML`)
	for _, secret := range u.secrets {
		if strings.Contains(markup, secret) {
			u.t.Fatalf("the page holds the secret %s", secret)
		}
	}
}

func (u *user) open(url string) {
	u.t.Helper()
	u.do(chromedp.Navigate(url))
}

func (u *user) text() string { return ask[string](u, `() => tidy(scope().innerText)`) }

// sees waits until the page shows all the parts at once.
func (u *user) sees(parts ...string) {
	u.t.Helper()
	u.await(func() error { return lacks(u.text(), parts) })
}

func lacks(text string, parts []string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is not in %.300q", part, text)
		}
	}
	return nil
}

// misses waits until the page does not show a part.
func (u *user) misses(part string) {
	u.t.Helper()
	u.await(func() error {
		if strings.Contains(u.text(), part) {
			return fmt.Errorf("%q is there", part)
		}
		return nil
	})
}

// seesBeside waits until an input is marked as wrong, and is described by the parts.
func (u *user) seesBeside(name string, parts ...string) {
	u.t.Helper()
	u.await(func() error {
		return lacks(ask[string](u, `(name, among) => {
			const e = named(name, among);
			return e?.ariaInvalid !== "true" ? "" : tidy(e.getAttribute("aria-describedby").split(" ").map((id) => document.getElementById(id).innerText).join(" "));
		}`, name, inputs), parts)
	})
}

// seesRow waits for a row of a table that begins with these cells.
func (u *user) seesRow(cells ...string) {
	u.t.Helper()
	u.await(func() error {
		if !ask[bool](u, `(cells) => [...scope().querySelectorAll("tr")].some((row) => cells.every((cell, i) => tidy(row.cells[i]?.innerText ?? "?") === cell))`, cells) {
			return fmt.Errorf("no row has %q", cells)
		}
		return nil
	})
}

func (u *user) click(name string) {
	u.t.Helper()
	u.clickAmong(controls, name)
}

// clickAmong uses the mouse, so it fails on a control that something covers. The page can
// move between the aim and the click; such a click is swallowed, and made again.
func (u *user) clickAmong(among, name string) {
	u.t.Helper()
	var at struct {
		X, Y    float64
		Problem string
	}
	u.await(func() error {
		err := json.Unmarshal(ask[[]byte](u, `(name, among) => {
			const e = named(name, among);
			if (!e || e.disabled || e.ariaBusy) return {Problem: e ? "is disabled or busy" : "is not there"};
			e.scrollIntoView({block: "center", inline: "center"});
			const box = e.getClientRects()[0], X = box.x + box.width / 2, Y = box.y + box.height / 2;
			if (!e.contains(document.elementFromPoint(X, Y))) return {Problem: "is covered"};
			window.missed = true;
			addEventListener("click", window.judge = (click) => {
				if (!(window.missed = !e.contains(click.target) && !named(name, among)?.contains(click.target))) return;
				click.preventDefault();
				click.stopImmediatePropagation();
			}, {capture: true, once: true});
			return {X, Y, Problem: ""};
		}`, name, among), &at)
		if err != nil {
			return err
		} else if at.Problem != "" {
			return errors.New(name + " " + at.Problem)
		}
		u.do(chromedp.MouseClickXY(at.X, at.Y))
		if ask[bool](u, `() => { removeEventListener("click", window.judge, true); return window.missed === true }`) {
			return errors.New(name + " has moved away from the click")
		}
		return nil
	})
}

// fill replaces the text of an input.
func (u *user) fill(name, text string) {
	u.t.Helper()
	u.clickAmong(inputs, name)
	u.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)), chromedp.KeyEvent(kb.Backspace))
	u.types(text)
}

func (u *user) types(text string) {
	u.t.Helper()
	if _, err := chromedp.Call(u.tab, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		u.t.Fatal(err)
	}
}
