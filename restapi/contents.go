package restapi

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// routeContents has the routes that show what a connector has published.
func (s *Server) routeContents(e *echo.Echo) {
	e.Match(get, "/connectors/:name/tables", s.getTables)
	e.Match(get, "/connectors/:name/transactions", s.getTransactions)
	e.Match(get, "/connectors/:name/ddl", s.getDDL)
	e.Match(get, "/connectors/:name/remains", func(c echo.Context) error {
		remains, err := s.worker.Remains(c.Request().Context(), name(c))
		return answer(c, remains, err)
	})
}

func (s *Server) getTables(c echo.Context) error {
	lists, err := eachTask(s, c, func(task int) (worker.TableList, error) {
		return s.worker.Tables(c.Request().Context(), name(c), task)
	})
	if err != nil && !isForOneTask(c) && bodyOf(err).Code == http.StatusConflict {
		lists, err = append(lists, worker.TableList{Note: bodyOf(err).Message}), nil
	}
	return answer(c, worker.MergeTables(lists), err)
}

func (s *Server) getTransactions(c echo.Context) error {
	limit, err := limitOf(c, 20, 100)
	if err != nil {
		return err
	}
	page, err := s.worker.Transactions(c.Request().Context(), name(c), worker.TransactionQuery{
		After: c.QueryParam("after"), Source: c.QueryParam("source"), Topics: c.QueryParams()["topic"], Limit: limit,
	})
	return answer(c, page, err)
}

func (s *Server) getDDL(c echo.Context) error {
	limit, err := limitOf(c, 100, 500)
	if err != nil {
		return err
	}
	history, err := s.worker.DDL(c.Request().Context(), name(c), limit)
	return answer(c, history, err)
}

func limitOf(c echo.Context, usual, most int) (int, error) {
	if !c.QueryParams().Has("limit") {
		return usual, nil
	}
	limit, err := strconv.Atoi(c.QueryParam("limit"))
	if err != nil || limit < 1 || limit > most {
		return 0, badRequest("The parameter limit must be from 1 to %d", most)
	}
	return limit, nil
}
