package restapi

import (
	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connect/worker"
)

func (s *Server) getSnapshots(c echo.Context) error {
	lists, err := eachTask(s, c, func(task int) (worker.SnapshotList, error) {
		return s.worker.Snapshots(c.Request().Context(), name(c), task)
	})
	all := worker.SnapshotList{Snapshots: []tabular.Snapshot{}}
	for _, list := range lists {
		all.Snapshots = append(all.Snapshots, list.Snapshots...)
	}
	return answer(c, all, err)
}
