// Package transforms has the single-message transforms and the predicates of
// Connect and Debezium, under their Java class names.
//
// Each works out the shapes that it gives when it first sees a shape, so that a
// record costs no allocation. Where a shape depends on values, it is cached.
//
// This package is not for users, and may change in any release.
package transforms

import (
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/apache"
	"github.com/spoorcdc/spoor/connect/transforms/internal/debezium"
	"github.com/spoorcdc/spoor/connect/transforms/internal/outbox"
)

// All returns the transforms and the predicates.
func All() []connect.Plugin {
	return slices.Concat(debezium.All(), []connect.Plugin{outbox.Router()}, apache.All(),
		[]connect.Plugin{hasHeaderKey{}, recordIsTombstone{}, topicNameMatches{}})
}
