// Package transforms has the single-message transforms and the predicates of
// Connect and Debezium, under their Java class names.
//
// Each works out the shapes that it gives when it first sees a shape, so that a
// record costs no allocation. Where a shape depends on values, it is cached.
package transforms

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/pattern"
)

// The releases whose behaviour the plugins have.
const (
	connectVersion  = "4.4.0"
	debeziumVersion = "3.7.1.Final"
)

// All returns the transforms and the predicates.
func All() []connect.Plugin {
	return []connect.Plugin{
		extractNewRecordState{},
		regexRouter{},
		hasHeaderKey{},
		recordIsTombstone{},
		topicNameMatches{},
	}
}

func declarePattern(set *connect.Settings, name string) *connect.Setting[*pattern.Pattern] {
	return connect.Declare(set, name, connect.String, pattern.Compile)
}
