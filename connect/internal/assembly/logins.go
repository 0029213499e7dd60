package assembly

import (
	"cmp"
	"fmt"
	"strings"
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

// warnOfPlaintext catches the commonest mistake in securing a worker.
func (a *Assembly) warnOfPlaintext() {
	const key = "security.protocol"
	own := strings.ToUpper(strings.TrimSpace(a.shop.Worker[key]))
	if _, set := a.shop.Worker["producer."+key]; own != "" && own != "PLAINTEXT" && !set {
		a.warn("producer."+key, "%s is %s, and the tasks do not inherit it; unless each connector has producer.override.%[1]s, repeat it and the ssl.* and sasl.* settings under producer.", key, own)
	}
}
