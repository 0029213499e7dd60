package mytypes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes/charset"
)

const quotedLabel = `'(?:[^']|'')*'`

var (
	shownLabel  = regexp.MustCompile(quotedLabel)
	shownLabels = regexp.MustCompile("(?m)^  (`(?:[^`]|``)+`) (enum|set)(\\(" + quotedLabel + "(?:," + quotedLabel + ")*\\))")
)

// RestoreLabels mends the text of SHOW CREATE TABLE, which has a question mark
// for each character of an ENUM's or a SET's label that lies beyond Unicode's
// first plane. The binlog has only the label's number. It warns where the
// server will not tell, as MySQL before 9, and MariaDB for a SET of more than
// eight labels. query's session must be in utf8mb4.
func RestoreLabels(ctx context.Context, query charset.Query, table ddl.Name, shown string, log *slog.Logger) (string, error) {
	var failure error
	restored := shownLabels.ReplaceAllStringFunc(shown, func(definition string) string {
		parts := shownLabels.FindStringSubmatch(definition)
		column, kind, list := parts[1], parts[2], parts[3]
		if failure != nil || !strings.Contains(list, "?") {
			return definition
		}
		labels, doubtful := shownLabel.FindAllString(list, -1), strings.Count(list, "?")
		err := query(ctx, labelsSQL(table, column, kind, labels), func(cells [][]byte) error {
			if i, err := strconv.Atoi(string(cells[0])); err == nil && i >= 0 && i < len(labels) {
				var filled int
				labels[i], filled = fillIn(labels[i], string(cells[1]))
				doubtful -= filled
			}
			return nil
		})
		if _, refused := errors.AsType[*conn.Error](err); err != nil && (!refused || conn.MayPass(err)) {
			failure = fmt.Errorf("read the labels of column %s of %s: %w", column, table, err)
		} else if doubtful > 0 {
			log.Warn("A question mark in a label may stand for an emoji or the like, which changes from the binlog would then lack; "+
				"if so, repeat the column's definition in an ALTER TABLE ... MODIFY while the connector streams", "table", table.String(), "column", column)
		}
		return strings.TrimSuffix(definition, list) + "(" + strings.Join(labels, ",") + ")"
	})
	return restored, failure
}

// labelsSQL reads no row. A recursive query's column has the type of its first
// part, so the numbers that the second stores in it come out as labels.
func labelsSQL(table ddl.Name, column, kind string, labels []string) string {
	var numbers []string
	for i, label := range labels {
		n := uint64(i + 1)
		if kind == "set" {
			n = 1 << i
		}
		if strings.Contains(label, "?") {
			numbers = append(numbers, fmt.Sprintf("SELECT %d i, CAST(%d AS UNSIGNED) n", i, n))
		}
	}
	return fmt.Sprintf(`WITH RECURSIVE labels (i, label) AS (SELECT -1000000, t.%s FROM (SELECT 1) one LEFT JOIN %s t ON FALSE
		UNION ALL SELECT k.i, k.n FROM labels JOIN (%s) k WHERE labels.i < 0) SELECT i, label FROM labels WHERE i >= 0`,
		column, conn.QuoteName(table.Database, table.Table), strings.Join(numbers, " UNION ALL "))
}

// fillIn replaces all question marks with what they stand for, or none.
func fillIn(shown, label string) (_ string, filled int) {
	pieces := strings.Split(shown, "?")
	text := pieces[0]
	for _, r := range label {
		if r != '?' && r <= 0xffff {
			continue
		}
		if filled++; filled < len(pieces) {
			text += string(r) + pieces[filled]
		}
	}
	if filled != len(pieces)-1 {
		return shown, 0
	}
	return text, filled
}
