package restapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/spoorcdc/spoor/connect/worker"
)

// largestAnswer bounds what one task says to the worker that merges the answers.
const largestAnswer = 64 << 20

// isForOneTask reports whether a request names a task, as one from [eachTask] does.
// Its answer must be the bare result of that task.
func isForOneTask(c echo.Context) bool { return c.QueryParams().Has("task") }

// eachTask has a request served for each task of its connector, or for the one that it
// names. For a task that runs elsewhere, serve returns a [worker.ElsewhereError], and
// the request goes there with the task's number.
func eachTask[T any](s *Server, c echo.Context, serve func(task int) (T, error)) ([]T, error) {
	if isForOneTask(c) {
		task, err := strconv.Atoi(c.QueryParam("task"))
		if err != nil {
			return nil, badRequest("The parameter task must be a number")
		}
		result, err := serve(task)
		// The worker that a user has asked words the reply, since its settings say what that may show.
		if elsewhere, ok := errors.AsType[*worker.ElsewhereError](err); ok && !c.QueryParams().Has("forward") {
			err = s.askForTask(c, elsewhere, task, &result)
		}
		return []T{result}, err
	}
	count, err := s.worker.TaskCount(c.Request().Context(), name(c))
	results := make([]T, count)
	for task := 0; task < count && err == nil; task++ {
		results[task], err = serve(task)
		if elsewhere, ok := errors.AsType[*worker.ElsewhereError](err); ok {
			err = s.askForTask(c, elsewhere, task, &results[task])
		}
	}
	return results, err
}

func (s *Server) askForTask(c echo.Context, to *worker.ElsewhereError, task int, result any) error {
	r, query := c.Request(), maps.Clone(c.QueryParams())
	query.Set("task", strconv.Itoa(task))
	query.Set("forward", "true")
	address := to.URL + r.URL.RawPath + "?" + query.Encode()
	ctx, cancel := to.WhilePresent(r.Context())
	defer cancel()
	body, _ := c.Get(bodyKey).([]byte)
	method := r.Method
	if method == http.MethodHead { // the answer is needed all the same
		method = http.MethodGet
	}
	resp, err := s.ask(ctx, method, address, loginOf(r), body)
	if isUnreached(err) {
		return echo.NewHTTPError(http.StatusConflict, fmt.Sprintf("%v: %v", errRebalancing.Message, err))
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(resp.Body, largestAnswer))
	if resp.StatusCode < http.StatusMultipleChoices {
		return decoder.Decode(result)
	}
	var failure errorBody
	_ = decoder.Decode(&failure) // the status then speaks for itself
	return echo.NewHTTPError(resp.StatusCode, cmp.Or(failure.Message, http.StatusText(resp.StatusCode)))
}

// checkThenStart asks all tasks twice, so that a request for tables starts on all or on
// none. check returns the names that match no table of a task.
func (s *Server) checkThenStart(c echo.Context, tables []string, check func(task int) ([]string, error), start func() error) error {
	if isForOneTask(c) {
		if !flag(c, "check") {
			return start()
		}
		unmatched, err := eachTask(s, c, check)
		return answer(c, slices.Concat(unmatched...), err)
	}
	c.QueryParams().Set("check", "true") // for the tasks of other workers
	unmatched, err := eachTask(s, c, check)
	if c.QueryParams().Del("check"); err != nil {
		return err
	}
	for _, table := range tables {
		if !slices.ContainsFunc(unmatched, func(there []string) bool { return !slices.Contains(there, table) }) {
			return badRequest("Connector %s captures no table %s. Give the whole name, as in schema.table, and check table.include.list", name(c), table)
		}
	}
	return start()
}
