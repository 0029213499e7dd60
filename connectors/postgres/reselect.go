package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/envelope"
)

const reselectClass = "io.debezium.processors.reselect.ReselectColumnsPostProcessor"

var (
	postProcessing = own.Group(capture.GroupColumns)

	postProcessors = postProcessing.List("post.processors").
			Doc("Names of post processors. The one type is `" + reselectClass + "`, which reads values that an event lacks from the table as it is then.")
	_ = postProcessing.String("post.processors.<name>.<option>").
		Doc("`type`, and after `reselect.`: `columns.include.list` or `columns.exclude.list` (as `schema.table:column`), `unavailable.values` and `null.values` (both true), " +
			"`use.event.key` (false), and `error.handling.mode` (`warn` or `fail`). The `cache.` options have no effect.")
	_ = postProcessing.String("<name>.reselect.<option>").Doc("An older place for the same options.")
	_ = postProcessing.String("<name>.type").Doc("An older place for a post processor's type.")

	// reselectOptions are the keys of one post processor.
	reselectOptions = &connect.Settings{}

	reselectType        = reselectOptions.Class("type").Required()
	reselectColumns     = capture.DeclareFilter(reselectOptions, "reselect.columns", "columns")
	reselectUnavailable = reselectOptions.Bool("reselect.unavailable.values").Default("true")
	reselectNulls       = reselectOptions.Bool("reselect.null.values").Default("true")
	reselectByEventKey  = reselectOptions.Bool("reselect.use.event.key").Default("false")
	reselectErrors      = reselectOptions.Enum("reselect.error.handling.mode", "warn", "fail").Default("warn")
	_                   = reselectOptions.String("reselect.cache.<option>")
)

// A reselectRule is one ReselectColumnsPostProcessor.
type reselectRule struct {
	columns                              capture.Filter
	unavailable, nulls, byEventKey, fail bool
}

func parseReselect(cfg connect.Config) (rules []reselectRule, problems []connect.Problem) {
	for _, name := range postProcessors.Get(cfg) {
		prefix := postProcessors.Name() + "." + name + "."
		raw := under(cfg.Raw(), prefix)
		if len(raw) == 0 {
			prefix = name + "."
			raw = under(cfg.Raw(), prefix)
		}
		options, found := reselectOptions.Parse(raw)
		columns, both := reselectColumns.Get(options)
		if class := reselectType.Get(options); class != "" && class != reselectClass {
			found = append(found, connect.Problem{Message: "spoor has only " + reselectClass + ", and runs no JVM to load " + class})
		}
		if err := connect.Failure(append(found, both...)); err != nil {
			problems = append(problems, capture.Invalid(postProcessors.Name(), "in the keys that begin with %s: %v", prefix, err))
		}
		problems = append(problems, connect.UnknownKeys(raw, prefix, reselectOptions)...)
		rules = append(rules, reselectRule{columns, reselectUnavailable.Get(options), reselectNulls.Get(options), reselectByEventKey.Get(options), reselectErrors.Get(options) == "fail"})
	}
	return rules, problems
}

func under(raw map[string]string, prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range raw {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

// A reselection is a rule as it applies to one table.
type reselection struct {
	reselectRule
	candidates, key []int // columns
}

func planReselection(rules []reselectRule, tb *table) ([]reselection, error) {
	var plans []reselection
	for _, rule := range rules {
		plan := reselection{reselectRule: rule, key: tb.ownKey}
		if rule.byEventKey || plan.key == nil {
			plan.key = tb.selection.Key
		}
		for i, c := range tb.columns {
			if ok, err := rule.columns.Admits(tb.id.String() + ":" + c.Name); err != nil {
				return nil, err
			} else if ok && tb.events.InValue(i) {
				plan.candidates = append(plan.candidates, i)
			}
		}
		if plan.key != nil && plan.candidates != nil {
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// reselectMoved is for a change of key while the stream catches up with a resumed snapshot.
// A row that moved from an unread range into a finished one is in no run, and the log
// lacks its large values.
func (s *streamer) reselectMoved(ctx context.Context, tb *table, c pgoutput.Change, after []envelope.Value) error {
	if !slices.ContainsFunc(after, envelope.Value.IsUnchanged) {
		return nil
	}
	plan := reselection{reselectRule: reselectRule{unavailable: true}}
	for i, column := range tb.columns {
		if column.inIdentity {
			plan.key = append(plan.key, i)
		} else if column.slot >= 0 {
			plan.candidates = append(plan.candidates, i)
		}
	}
	return s.reselectBy(ctx, []reselection{plan}, tb, c, after)
}

func (s *streamer) reselectColumns(ctx context.Context, tb *table, c pgoutput.Change, after []envelope.Value) error {
	return s.reselectBy(ctx, tb.reselects, tb, c, after)
}

func (s *streamer) reselectBy(ctx context.Context, plans []reselection, tb *table, c pgoutput.Change, after []envelope.Value) error {
	for _, plan := range plans {
		var wanted []int
		for _, i := range plan.candidates {
			if v := after[tb.columns[i].slot]; plan.unavailable && v.IsUnchanged() || plan.nulls && v.IsNull() {
				wanted = append(wanted, i)
			}
		}
		if wanted == nil {
			continue
		}
		values, err := s.selectAgain(ctx, tb, wanted, plan.key, c)
		if err != nil && (mayPass(err) || ctx.Err() != nil) {
			return err
		} else if err != nil && plan.fail {
			return capture.BadChange{Err: fmt.Errorf("reselect its columns: %w", err)}
		} else if err != nil {
			s.log.Warn("An event keeps its placeholders", "table", tb.id.String(), "error", err)
			continue
		}
		for j, i := range wanted {
			if values[j] != nil {
				values[j] = s.emitter.Arena().Copy(values[j])
			}
			if after[tb.columns[i].slot], err = tb.value(i, values[j], s.emitter.Arena()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *streamer) selectAgain(ctx context.Context, tb *table, wanted, key []int, c pgoutput.Change) ([][]byte, error) {
	var names, conditions []string
	var params [][]byte
	for _, i := range wanted {
		names = append(names, quoteName(tb.columns[i].Name))
	}
	for _, i := range key {
		params = append(params, keyText(c, i))
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quoteName(tb.columns[i].Name), len(params)))
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT 1", strings.Join(names, ", "), quoteName(tb.id.Schema, tb.id.Name), strings.Join(conditions, " AND "))
	// Until the commit is visible, the query would give the row before it.
	if err := s.awaitVisible(ctx, s.tracker.xid); err != nil {
		return nil, err
	}
	result := s.db.PgConn().ExecParams(ctx, query, params, nil, nil, nil).Read()
	if len(result.Rows) == 0 {
		return nil, cmp.Or(result.Err, errors.New("the row no longer exists"))
	}
	return result.Rows[0], result.Err
}

// keyText gives a key column of the new row. A large one that is unchanged is only in the old.
func keyText(c pgoutput.Change, column int) []byte {
	if text := textAt(c.New, column); text != nil || c.Old == nil {
		return text
	}
	return textAt(c.Old, column)
}

func textAt(tuple pgoutput.Tuple, column int) (text []byte) {
	cursor := tuple.Columns()
	for range column + 1 {
		_, text = cursor.Next()
	}
	return text
}
