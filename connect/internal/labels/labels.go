// Package labels lets a converter of keys or values give headers to the records that
// it encodes. They are the same for all records of one plan, so the planner names them.
package labels

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

type key struct{}

// Into returns the context for one call of a planner, which collects its headers.
func Into(ctx context.Context, headers *[]kgo.RecordHeader) context.Context {
	return context.WithValue(ctx, key{}, headers)
}

// Add has headers go with all that is not null of what the encoder at hand will write.
func Add(ctx context.Context, headers ...kgo.RecordHeader) {
	if into, ok := ctx.Value(key{}).(*[]kgo.RecordHeader); ok {
		*into = append(*into, headers...)
	}
}
