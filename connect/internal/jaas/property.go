package jaas

import (
	"os"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
)

// flagVariables reach the JVM through itself, Kafka's scripts or the images'.
// The later ones prevail.
var flagVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_OPTS", "EXTRA_ARGS", "_JAVA_OPTIONS"}

var argument = lazy.Regexp(`(?:"[^"]*"|'[^']*'|\S)+`)

// Property returns what a JVM in this environment would have as a system property.
func Property(name string) (value string, ok bool) {
	if name == "user.home" {
		value, ok = os.LookupEnv("HOME")
	}
	unquote := strings.NewReplacer(`"`, "", "'", "")
	for _, variable := range flagVariables {
		for _, arg := range argument().FindAllString(os.Getenv(variable), -1) {
			if given, found := strings.CutPrefix(unquote.Replace(arg), "-D"+name+"="); found {
				value, ok = given, true
			}
		}
	}
	return value, ok
}
