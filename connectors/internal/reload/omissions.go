package reload

import (
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

func (l *lender) KeyTag() string { return l.Layout().Events.KeyTag() }

func (l *lender) Omissions() (sentences []string) {
	for _, skip := range []struct{ op, plural string }{{capture.OpCreate, "inserts"}, {capture.OpUpdate, "updates"}, {capture.OpDelete, "deletes"}} {
		if l.Layout().Events.Skips(skip.op) {
			sentences = append(sentences, fmt.Sprintf("The settings leave out %s of %s: see skipped.operations, and the rules' skip.", skip.plural, l.table.ID))
		}
	}
	if l.table.Override != "" {
		sentences = append(sentences, fmt.Sprintf("A snapshot reads %s by snapshot.select.statement.overrides, which may leave out rows.", l.table.ID))
	}
	return sentences
}
