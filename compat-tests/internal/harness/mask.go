package harness

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Masks work on text and not on parsed values, so that all else is compared byte
// for byte. Each finds its field in JSON (name":), and in a header or the output of
// StringConverter (name=), also behind a prefix that a transform has added.
var (
	// A time must have the digits of its unit, or it stays and shows as a difference.
	clockMasks = map[string]*regexp.Regexp{
		"${1}<ms>": regexp.MustCompile(`(ts_ms(?:":|=))\d{13}\b`),
		"${1}<us>": regexp.MustCompile(`(ts_us(?:":|=))\d{16}\b`),
		"${1}<ns>": regexp.MustCompile(`(ts_ns(?:":|=))\d{19}\b`),
	}
	versionField = regexp.MustCompile(`(version(?:":"|=))[^",]+("?,"?connector\b)`)
	runID        = regexp.MustCompile(`(runId=.*?)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// Debezium names the collection of a logical message by a Java object's address.
	objectAddress = regexp.MustCompile(`(LogicalDecodingMessageId@)[0-9a-f]+`)
	// The first half of a sequence is the last commit that the task happens to have seen.
	lastCommit = regexp.MustCompile(`(sequence(?:":"|=)\[)(?:null|\\?"\d+\\?")`)

	// In each of these the second group is a position.
	lsnFields = []*regexp.Regexp{
		regexp.MustCompile(`(\b(?:__(?:source_)?)?lsn(?:":|=))(\d+)`),
		regexp.MustCompile(`(<last-commit>,\\?")(\d+)`),
		regexp.MustCompile(`(id(?:":"|=)\d+:)(\d+)`),
	}
	txIDFields = []*regexp.Regexp{
		regexp.MustCompile(`(txId(?:":|=))(\d+)`),
		regexp.MustCompile(`(id(?:":"|=))(\d+)(:<lsn)`),
	}

	snapshotMark = regexp.MustCompile(`(?:snapshot(?:":"|=)(?:true|first|last)|op(?:":"|=)r\b)`)
	commitTime   = regexp.MustCompile(`ts_us(?:":|=)(\d+),"?ts_ns(?:":|=)\d+,"?(?:schema|table)\b`)
)

// An event is a Kafka record as lines of text.
type event struct {
	headers, key, value string
	// ranked says that the event's positions are facts of the log, on which every
	// reader must agree. Those of a snapshot depend on when it was taken.
	ranked bool
}

func (e *event) parts() []*string { return []*string{&e.headers, &e.key, &e.value} }

// maskEvents masks what varies between runs. It replaces each LSN and transaction
// id by its rank among all the events, which keeps their order and their
// equalities, and returns the real values, with the commit times.
func maskEvents(events []*event) (positions []string) {
	for _, e := range events {
		e.ranked = e.ranked && !snapshotMark.MatchString(e.headers+e.value)
		// On SQL Server, Debezium gives a schema change the time of whichever change it read last.
		hasOwnTime := e.ranked && !strings.Contains(e.key, "sqlserver.SchemaChangeKey")
		if m := commitTime.FindStringSubmatch(e.value); m != nil && hasOwnTime {
			positions = append(positions, fmt.Sprintf("commit time %s for key %s", m[1], e.key))
		}
		for _, text := range e.parts() {
			*text = maskIncidentals(*text)
		}
	}
	positions = append(positions, maskPositions(events, "lsn", lsnFields)...)
	positions = append(positions, maskPositions(events, "tx", txIDFields)...)
	for _, e := range events {
		for _, text := range e.parts() {
			*text = abbreviate(*text)
		}
	}
	slices.Sort(positions) // records with no key come in no fixed order
	return positions
}

func maskIncidentals(text string) string {
	for mask, field := range clockMasks {
		text = field.ReplaceAllString(text, mask)
	}
	text = versionField.ReplaceAllString(text, "${1}<version>${2}")
	text = lastCommit.ReplaceAllString(text, "${1}<last-commit>")
	text = maskNotification(text)
	text = objectAddress.ReplaceAllString(text, "${1}<address>")
	return runID.ReplaceAllString(text, "${1}<uuid>")
}

func maskPositions(events []*event, kind string, fields []*regexp.Regexp) (positions []string) {
	var seen []uint64
	rewritePositions(events, fields, func(e *event, n uint64) string {
		if !e.ranked {
			return "<" + kind + ">"
		}
		seen = append(seen, n)
		positions = append(positions, fmt.Sprintf("%s %d for key %s", kind, n, e.key))
		return strconv.FormatUint(n, 10)
	})
	slices.Sort(seen)
	seen = slices.Compact(seen)
	rewritePositions(events, fields, func(_ *event, n uint64) string {
		rank, _ := slices.BinarySearch(seen, n)
		return fmt.Sprintf("<%s %d>", kind, rank+1)
	})
	return positions
}

// rewritePositions replaces each position. It leaves 0, which means "none".
func rewritePositions(events []*event, fields []*regexp.Regexp, rewrite func(*event, uint64) string) {
	for _, e := range events {
		for _, text := range e.parts() {
			for _, field := range fields {
				for _, m := range slices.Backward(field.FindAllStringSubmatchIndex(*text, -1)) {
					from, to := m[4], m[5]
					if n, err := strconv.ParseUint((*text)[from:to], 10, 64); err == nil && n != 0 {
						*text = (*text)[:from] + rewrite(e, n) + (*text)[to:]
					}
				}
			}
		}
	}
}

// abbreviate replaces each long string in text by its length and hash.
func abbreviate(text string) string {
	const longest = 1000
	pieces := strings.Split(text, `"`)
	for i, piece := range pieces {
		if len(piece) > longest && !strings.Contains(piece, "<ms>") {
			sum := sha256.Sum256([]byte(piece))
			pieces[i] = fmt.Sprintf("<%d bytes, sha256 %x>", len(piece), sum[:8])
		}
	}
	return strings.Join(pieces, `"`)
}

// printable returns bytes as one line of text.
func printable(data []byte) string {
	text := string(data)
	switch {
	case data == nil:
		return "<null>"
	case text == "":
		return "<empty>"
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "<quoted>" + strconv.Quote(text)
	}
	return text
}
