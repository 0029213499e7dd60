package connect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// UnknownKeys warns of each key of raw that none of the sets declares, and
// names the nearest one that they do. prefix is what was cut off the keys, as
// in "transforms.unwrap.", and is put back in the warnings.
func UnknownKeys(raw map[string]string, prefix string, sets ...*Settings) []Problem {
	var problems []Problem
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		if slices.ContainsFunc(sets, func(s *Settings) bool { return s.definitionOf(key) != nil }) {
			continue
		}
		message := fmt.Sprintf("Unknown setting %q is ignored", prefix+key)
		if name := nearest(key, sets); name != "" {
			message += fmt.Sprintf("; the nearest known name is %q", prefix+name)
		}
		problems = append(problems, Problem{Key: prefix + key, Message: message, Warning: true})
	}
	return problems
}

func nearest(key string, sets []*Settings) string {
	const longestName = 100 // more of a key would only slow the comparison
	key = strings.ToLower(key[:min(len(key), longestName)])
	best, least := "", 0
	for _, s := range sets {
		for _, d := range s.whole().defs {
			if n := editDistance(key, strings.ToLower(d.Name)); best == "" || n < least {
				best, least = d.Name, n
			}
		}
	}
	return best
}

// editDistance is Levenshtein's, over bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
