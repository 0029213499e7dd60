package examine

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// cureStart is where the messages of spoor's errors go on to their cures.
var cureStart = lazy.Regexp(`(?:; |\. )((?i:add|allow|capture|check|choose|connect|create|enable|give|grant|have|if|keep|leave|make|name|narrow|raise|remove|rename|run|say|see|set|start|the nearest|to|use|write) )`)

func cutCure(message string) (cause, cure string) {
	if at := cureStart().FindStringSubmatchIndex(message); at != nil {
		return message[:at[0]], message[at[2]:]
	}
	return message, ""
}

// SplitCure makes two sentences of the message of an error. The cure is empty if it has none.
func SplitCure(message string) (cause, cure string) {
	message, cure = cutCure(message)
	if word, _, _ := strings.Cut(message, " "); !strings.ContainsAny(word, "._") { // which would be a name
		message = capital(message)
	}
	return message, capital(cure)
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func withCure(f tabular.Finding) tabular.Finding {
	if f.Cure == "" {
		f.Message, f.Cure = cutCure(f.Message)
	}
	switch {
	case f.Cure != "":
	case f.SQL != "":
		f.Cure = "Run this statement"
	case f.Setting != "" && strings.Contains(f.Message, "required"):
		f.Cure = "Set " + f.Setting
	case f.Setting != "":
		f.Cure = "Correct or remove " + f.Setting
	case f.Table != "":
		f.Cure = "Change the table, or leave it or the column out"
	default:
		f.Cure = "Remove the cause, and validate again"
	}
	f.Cure = capital(f.Cure)
	return f
}
