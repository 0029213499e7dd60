package worker

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// watchLogin follows the worker's own clients, given its properties as written.
func (w *Worker) watchLogin(written map[string]string) kafka.Watch {
	return kafka.Watch{
		Reread: func() (map[string]string, error) {
			props, problems := w.scope.Resolve(assembly.ConnectionKeys(written))
			return props, connect.Failure(problems)
		},
		Tell: func(refusal error) {
			if refusal == nil {
				w.log.Info("Kafka accepts the worker's connections again")
			} else {
				w.log.Error("The worker cannot connect to Kafka", "error", refusal)
			}
		},
	}
}
