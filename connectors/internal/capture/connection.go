package capture

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

// ValidationTimeout limits the login that validation makes.
var ValidationTimeout = advanced.Millis("connection.validation.timeout.ms", connect.Long, 1).Default("60000").
	Doc("How long validation waits for the database. The worker's own limit of under 10 s comes first.")

var hostCharacters = regexp.MustCompile(`^[\w.:\[\]%-]+$`)

// CheckHost checks database.hostname.
func CheckHost(host string) error {
	if !hostCharacters.MatchString(host) {
		return errors.New("give one host name or IP address, with no scheme, port or path")
	}
	return nil
}

// SplitStatements reads database.initial.statements, where ";;" is a semicolon.
func SplitStatements(text string) []string {
	var statements []string
	for statement := range strings.SplitSeq(strings.ReplaceAll(text, ";;", "\x00"), ";") {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, strings.ReplaceAll(statement, "\x00", ";"))
		}
	}
	return statements
}
