package assembly

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// refusals merges what the clients of one task are refused.
type refusals struct {
	mu       sync.Mutex
	byClient [3]error // by role
}

func (c client) explain(err error) error {
	return fmt.Errorf("the %s client (%[1]s.* of the worker, %[1]s.override.* of the connector): %w", c.name, err)
}

// watch lets a client read its secrets afresh, the worker's among them. The scope
// thereby learns to hide those too.
func (a *Assembly) watch(c client) kafka.Watch {
	return kafka.Watch{
		Reread: func() (map[string]string, error) {
			written := &Assembly{shop: &Workshop{Worker: a.shop.Written}, config: a.raw}
			props, problems := a.scope.Resolve(ConnectionKeys(written.clientProperties(c)))
			return props, connect.Failure(problems)
		},
		Tell: func(err error) {
			if err != nil {
				err = c.explain(err)
			}
			a.refusals.mu.Lock()
			defer a.refusals.mu.Unlock()
			if a.refusals.byClient[c.role] = err; a.OnRefusal != nil {
				a.OnRefusal(cmp.Or(a.refusals.byClient[:]...))
			}
		},
	}
}
