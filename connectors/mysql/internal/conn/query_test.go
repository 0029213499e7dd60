package conn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

func TestResults(t *testing.T) {
	onBoth(t, func(t *testing.T, flavor Flavor) {
		c, ctx := dial(t, flavor, settings{"initial.statements": "SET @a = 'x;;y'; SET NAMES latin1; SET sql_select_limit = 1"}), t.Context()
		if c.Server.Flavor != flavor || c.Server.Number < 80000 {
			t.Errorf("the server is %+v", c.Server)
		}
		const codeSyntax = 1064
		if err := c.Exec(ctx, "SELEC"); !HasCode(err, codeSyntax) || MayPass(err) {
			t.Errorf("bad syntax: %v", err)
		}
		r, err := c.Select(ctx, "SELECT @a AS `A b`, CHAR_LENGTH('😀') AS n UNION ALL SELECT NULL, CONNECTION_ID()")
		must(t, err)
		expect(t, fmt.Sprint(r, r.Get(0, "a B")), fmt.Sprintf("{[A b n] [[x;y 1] [ %d]]}x;y", c.ID))

		// The second makes a row that fills its packet, and the last has an 8-byte length.
		for _, size := range []int{300, FullPacket - 6, 1 << 24} {
			rows := 0
			must(t, c.Query(ctx, fmt.Sprintf("SELECT REPEAT('x', %d), NULL, ''", size), func(row [][]byte) error {
				if rows++; bytes.Count(row[0], []byte("x")) != size || row[1] != nil || row[2] == nil {
					t.Errorf("%d bytes came as %d, with %v", size, len(row[0]), row[1:])
				}
				return nil
			}))
			if rows != 1 {
				t.Errorf("%d rows", rows)
			}
		}
		size, err := c.Value(ctx, "SELECT LENGTH('"+strings.Repeat("x", 1<<24)+"')")
		must(t, err)
		expect(t, size, "16777216")
	})
}

func TestQuoting(t *testing.T) {
	onBoth(t, func(t *testing.T, flavor Flavor) {
		for _, mode := range []string{"", "NO_BACKSLASH_ESCAPES,ANSI_QUOTES"} {
			c := dial(t, flavor, settings{"initial.statements": "SET sql_mode = '" + mode + "'"})
			rapid.Check(t, func(rt *rapid.T) {
				text := rapid.StringOf(rapid.RuneFrom([]rune("a'\"\\`\x00\n%;é😀"))).Draw(rt, "text")
				name := "n" + rapid.StringOfN(rapid.RuneFrom([]rune("a'\"\\`.;é")), 0, 20, -1).Draw(rt, "name")
				r, err := c.Select(t.Context(), "SELECT "+QuoteText(text)+" AS "+QuoteName(name))
				if err != nil || r.Columns[0] != name || r.Rows[0][0] != text {
					rt.Fatalf("got %q and %v", r, err)
				}
			})
		}
	})
}

func TestRowsDoNotAllocate(t *testing.T) {
	c, rows := dial(t, MariaDB, nil), 0
	allocations := testing.AllocsPerRun(1, func() {
		must(t, c.Query(t.Context(), "SELECT seq, REPEAT('x', 100), NULL FROM mysql.seq_1_to_20000", func([][]byte) error {
			rows++
			return nil
		}))
	})
	if rows != 40000 || allocations > 50 {
		t.Errorf("%v allocations for %d rows", allocations, rows)
	}
}

func TestAQueryThatIsCutShort(t *testing.T) {
	onBoth(t, func(t *testing.T, flavor Flavor) {
		const sleep = "SELECT SLEEP(600)"
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		c := dial(t, flavor, nil)
		if err := c.Exec(ctx, sleep); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("past its context: %v", err)
		}

		c = dial(t, flavor, nil)
		c.config.QueryTimeout = 50 * time.Millisecond
		err := c.Exec(t.Context(), sleep)
		expect(t, fmt.Sprint(err, MayPass(err)), "database.query.timeout.ms) true")

		c = dial(t, flavor, nil)
		mine := errors.New("enough")
		if err := c.Query(t.Context(), "SELECT 1 UNION SELECT 2", func([][]byte) error { return mine }); !errors.Is(err, mine) {
			t.Errorf("stopped by the caller: %v", err)
		}
		if got, err := c.Value(t.Context(), "SELECT 3"); !errors.Is(err, errLost) {
			t.Errorf("the next query gives %q and %v", got, err)
		}

		c = dial(t, flavor, nil)
		must(t, server(t, flavor).Exec(t.Context(), fmt.Sprint("KILL ", c.ID)))
		if err := c.Exec(t.Context(), sleep); !MayPass(err) {
			t.Errorf("killed: %v", err)
		}
	})
}

func TestASilentFeedCountsAsLost(t *testing.T) {
	const ok = "\x00\x00\x00\x02\x00\x00\x00"
	config := &Config{Address: mock(t, false, packet(0, greeting), packet(2, ok), packet(1, ok)), ConnectTimeout: time.Minute, Patience: 30 * time.Millisecond}
	c, err := config.DialReplica(t.Context())
	must(t, err)
	defer c.Close()
	feed, err := c.Follow([]byte{0x12})
	must(t, err)
	for range 3 {
		must(t, err)
		_, err = feed.Wait(10 * time.Millisecond)
	}
	expect(t, fmt.Sprint(err, MayPass(err)), "connect.keep.alive.interval.ms) true")
}

func TestADamagedResultIsAnErrorOrHasItsWidth(t *testing.T) {
	const column, end = "\x03def\x00\x00\x00\x01a\x00", "\xfe\x00\x00\x02\x00"
	sound := slices.Concat(packet(0, "\x02"), packet(1, column), packet(2, column), packet(3, end), packet(4, "\x01x\xfb"), packet(5, "\xfc\x01\x00y\x00"), packet(6, end))
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Clone(sound)
		for range rapid.IntRange(0, 3).Draw(t, "changes") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.SampledFrom([]byte{0, 1, 2, 0xfb, 0xfc, 0xfd, 0xfe, 0xff}).Draw(t, "to")
		}
		c := &Conn{packets: packets{from: iotest.OneByteReader(bytes.NewReader(data))}}
		var names []string
		_, err := c.readResult(&names, func(row [][]byte) error {
			if len(row) != len(names) {
				t.Fatalf("%d cells under %q", len(row), names)
			}
			return nil
		})
		if err != nil && bytes.Equal(data, sound) {
			t.Fatal(err)
		}
	})
}
