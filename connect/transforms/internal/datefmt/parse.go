package datefmt

import (
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/envelope/java"
)

// A reading is the fields that were found in a text, by letter. Synonyms share
// one: L is M, u is E, k is H, K is h, and any zone is Z.
type reading struct {
	rest     string
	values   ['z' + 1]int32
	order    ['z' + 1]int16 // 0 if the field is not there
	found    int16
	twoDigit bool // the year had no century
}

func (r *reading) set(letter byte, value int) {
	r.found++
	r.values[letter], r.order[letter] = int32(value), r.found
}

func (r *reading) get(letter byte, otherwise int) int {
	if r.order[letter] == 0 {
		return otherwise
	}
	return int(r.values[letter])
}

// Parse reads a time as leniently as Java does: a field beyond its range
// carries over, and text after the pattern's end is ignored. Of the names of
// zones it knows only UTC and GMT.
func (f *Format) Parse(text string) (millis int64, ok bool) {
	r := reading{rest: text}
	for i, t := range f.tokens {
		switch {
		case t.letter == 0:
			r.rest, ok = strings.CutPrefix(r.rest, t.literal)
		case t.isNumber():
			ok = r.number(t, i+1 < len(f.tokens) && f.tokens[i+1].isNumber())
		default:
			r.rest = strings.TrimLeft(r.rest, " \t")
			ok = r.text(t)
		}
		if !ok {
			return 0, false
		}
	}
	if !r.twoDigit {
		return r.resolve(0), true
	}
	// The century is the one that puts the time within 80 years before now and 20 after.
	earliest := time.Now().UTC().AddDate(-80, 0, 0)
	century := earliest.Year() / 100 * 100
	if millis = r.resolve(century); millis < earliest.UnixMilli() {
		millis = r.resolve(century + 100)
	}
	return millis, true
}

// number takes just the token's count of characters if another number abuts it.
func (r *reading) number(t token, abutted bool) bool {
	window := r.rest
	if abutted {
		if len(window) < t.count {
			return false
		}
		window = window[:t.count]
	}
	signed := strings.TrimLeft(window, " \t")
	digits := strings.TrimPrefix(signed, "-")
	after := strings.TrimLeft(digits, "0123456789")
	n64, err := strconv.ParseInt(signed[:len(signed)-len(after)], 10, 32)
	if err != nil {
		return false
	}
	r.rest = r.rest[len(window)-len(after):]
	switch n := int(n64); t.letter {
	case 'y', 'Y':
		r.twoDigit = t.count <= 2 && len(digits) == len(signed) && len(digits)-len(after) == 2
		r.set(t.letter, n)
	case 'L':
		r.set('M', n)
	case 'u':
		r.set('E', (n%7+7)%7)
	case 'K':
		r.set('h', n)
	case 'k':
		r.set('H', zeroIf(n, 24))
	case 'h':
		r.set('h', zeroIf(n, 12))
	default:
		r.set(t.letter, n)
	}
	return true
}

func zeroIf(n, top int) int {
	if n == top {
		return 0
	}
	return n
}

func (r *reading) text(t token) bool {
	switch t.letter {
	case 'G':
		return r.name('G', eras, 0)
	case 'a':
		return r.name('a', halves, 0)
	case 'E':
		return r.name('E', weekdays, 0)
	case 'M', 'L':
		return r.name('M', months, 1)
	case 'X':
		if rest, ok := strings.CutPrefix(r.rest, "Z"); ok {
			r.rest = rest
			return true
		}
		return r.offset(2, [...]string{"", "mm", ":mm"}[t.count-1])
	}
	switch {
	case r.take("GMT"):
		return !strings.HasPrefix(r.rest, "+") && !strings.HasPrefix(r.rest, "-") || r.offset(1, ":mm")
	case r.take("UTC"), r.take(longUTC):
		return true
	}
	return r.offset(2, "mm")
}

func (r *reading) take(word string) bool {
	if len(r.rest) < len(word) || !strings.EqualFold(r.rest[:len(word)], word) {
		return false
	}
	r.rest = r.rest[len(word):]
	return true
}

// name reads one of the choices, or its first three letters.
func (r *reading) name(letter byte, choices []string, first int) bool {
	for i, name := range choices {
		if r.take(name) || len(name) > 3 && r.take(name[:3]) {
			r.set(letter, first+i)
			return true
		}
	}
	return false
}

// offset reads a sign, the hours, and the minutes as laid out.
func (r *reading) offset(leastHourDigits int, minutesLayout string) bool {
	sign := 1
	if r.take("-") {
		sign = -1
	} else if !r.take("+") {
		return false
	}
	hours, ok := r.twoDigits(leastHourDigits, 23)
	var minutes int
	if ok && minutesLayout != "" {
		if ok = r.take(strings.TrimSuffix(minutesLayout, "mm")); ok {
			minutes, ok = r.twoDigits(2, 59)
		}
	}
	r.set('Z', sign*(hours*60+minutes))
	return ok
}

func (r *reading) twoDigits(least, most int) (n int, ok bool) {
	count := 0
	for ; count < 2 && r.rest != "" && '0' <= r.rest[0] && r.rest[0] <= '9'; count++ {
		n, r.rest = n*10+int(r.rest[0]-'0'), r.rest[1:]
	}
	return n, count >= least && n <= most
}

// latest is when the last of some fields was read, or 0 if one is missing.
func (r *reading) latest(fields string) (order int16) {
	for i := range len(fields) {
		if r.order[fields[i]] == 0 {
			return 0
		}
		order = max(order, r.order[fields[i]])
	}
	return order
}

// resolve follows java.util.Calendar: of fields that say the same thing in
// different ways, those that were read last count.
func (r *reading) resolve(century int) int64 {
	hours := int64(r.get('H', 0))
	if r.order['H'] == 0 || r.latest("ha") > r.order['H'] {
		hours = int64(r.get('h', 0) + 12*r.get('a', 0))
	}
	minutes := hours*60 + int64(r.get('m', 0)) - int64(r.get('Z', 0))
	return r.resolveDay(century)*dayMillis + minutes*60_000 + int64(r.get('s', 0))*1000 + int64(r.get('S', 0))
}

func (r *reading) resolveDay(century int) int64 {
	year, way := r.get('y', 1970-century)+century, byte('d')
	var best int16
	for _, ways := range [][]string{{"d", "WE", "FE", "D", "wE"}, {"W", "F", "E", "w"}} {
		for _, fields := range ways {
			if order := r.latest(fields); order > best {
				best, way = order, fields[0]
			}
		}
		if best > 0 {
			break
		}
	}
	if r.order['Y'] > r.order['y'] {
		year, way = r.get('Y', 0)+century, 'w'
	}
	if r.get('G', 1) == 0 {
		year = 1 - year
	}
	month, dayOfWeek := time.Month(r.get('M', 1)), int64(r.get('E', 0))
	switch first := java.Days(year, month, 1); way {
	case 'D':
		return java.Days(year, time.January, 1) + int64(r.get('D', 1)-1)
	case 'w':
		return sundayOf(java.Days(year, time.January, 1)) + dayOfWeek + 7*int64(r.get('w', 1)-1)
	case 'W':
		return sundayOf(first) + dayOfWeek + 7*int64(r.get('W', 1)-1)
	case 'F', 'E':
		return first + (dayOfWeek-weekday(first)+7)%7 + 7*int64(r.get('F', 1)-1)
	}
	return java.Days(year, month, r.get('d', 1))
}
