package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// variableMembers are the members of REST replies and internal records whose value
// is a clock, a position, a build's identity or prose. Only their type is compared.
var variableMembers = []string{
	"version", "commit", "trace", "documentation", "display_name",
	"last_modified", "generation", "discoverTimestamp",
	"lsn", "lsn_proc", "lsn_commit", "txId", "ts_usec",
}

// installed ends the message for an unknown class or version with whatever the worker has.
var installed = regexp.MustCompile(`(?s)(available (?:connectors are|versions): ).*`)

// replyLines renders a reply. The order of an object's members is Java's hash
// order and means nothing, so JSON is written with sorted keys.
func replyLines(reply testbed.Reply) []string {
	lines := []string{fmt.Sprint(reply.Status)}
	if location := reply.Header.Get("Location"); location != "" {
		lines = append(lines, "Location: "+location)
	}
	if len(reply.Body) == 0 {
		return lines
	}
	if reply.Status < http.StatusBadRequest { // Connect leaves it out of some errors
		lines = append(lines, "Content-Type: "+reply.Header.Get("Content-Type"))
	}
	body, ok := parseJSON(reply.Body)
	if !ok {
		return append(lines, printable(reply.Body))
	}
	if failure, ok := body.(map[string]any); ok && reply.Status == http.StatusInternalServerError {
		failure["message"] = "<exception>"
	}
	return append(lines, bodyLines(maskJSON(body))...)
}

// bodyLines gives each entry of a long list a line, so that a case can pick among them.
func bodyLines(body any) []string {
	switch body := body.(type) {
	case []any:
		if len(body) == 0 {
			break
		}
		var lines []string
		for _, element := range body {
			lines = append(lines, "element "+formatJSON(element))
		}
		slices.Sort(lines)
		return lines
	case map[string]any:
		if configs, ok := body["configs"].([]any); ok {
			return validationLines(body, configs)
		}
		if isLoggers(body) {
			var lines []string
			for _, name := range slices.Sorted(maps.Keys(body)) {
				lines = append(lines, "logger "+name+" "+formatJSON(body[name]))
			}
			return lines
		}
	}
	return []string{formatJSON(body)}
}

// isLoggers cannot go by the root logger, which Connect lists only at times.
func isLoggers(body map[string]any) bool {
	for _, value := range body {
		if logger, _ := value.(map[string]any); logger["level"] == nil {
			return false
		}
	}
	return len(body) > 0
}

func validationLines(body map[string]any, configs []any) []string {
	var lines []string
	for _, config := range configs {
		entry, _ := config.(map[string]any)
		for member, value := range entry {
			lines = append(lines, member+" "+formatJSON(value))
		}
	}
	if groups, ok := body["groups"].([]any); ok {
		for _, group := range groups {
			lines = append(lines, "group "+formatJSON(group))
		}
		delete(body, "groups")
	}
	slices.Sort(lines)
	delete(body, "configs")
	return append([]string{formatJSON(body)}, lines...)
}

// maskJSON masks a parsed value in place, and returns it.
func maskJSON(value any) any {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			maskJSON(element)
		}
	case map[string]any:
		if value["name"] == "connector.plugin.version" && value["default_value"] != nil {
			value["default_value"] = "<string>"
		}
		for name, member := range value {
			value[name] = maskMember(name, member)
		}
	}
	return value
}

func maskMember(name string, value any) any {
	switch value := value.(type) {
	case string:
		if slices.Contains(variableMembers, name) {
			return "<string>"
		}
		return installed.ReplaceAllString(value, "${1}<installed>")
	case json.Number:
		if slices.Contains(variableMembers, name) {
			return "<number>"
		}
	case []any:
		if name == "topics" { // a set
			slices.SortFunc(value, func(a, b any) int { return strings.Compare(formatJSON(a), formatJSON(b)) })
		}
	}
	return maskJSON(value)
}

func parseJSON(data []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	ok = json.Valid(data) && decoder.Decode(&value) == nil
	return value, ok
}

func formatJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was parsed can be written
	return strings.TrimSuffix(text.String(), "\n")
}
