package tsql

import (
	"fmt"
	"strings"
)

// A Reading is a way to read a capture instance.
type Reading bool

// The values of data.query.mode.
const (
	Direct     Reading = false
	ByFunction Reading = true
)

// The fields of a row of [Reading.Page]. The captured columns follow.
const (
	FieldCommit = iota
	FieldCommand
	FieldSequence
	FieldOperation
	FieldMask
	FieldBegan
	FieldCommitted
	FieldColumns
)

// Object is what the login must be allowed to select from.
func (r Reading) Object(instance string) string {
	if r == ByFunction {
		return "cdc." + Name("fn_cdc_get_all_changes_"+instance)
	}
	return "cdc." + Name(instance+"_CT")
}

func (r Reading) from(instance, low, high string) string {
	if r == ByFunction {
		return fmt.Sprintf("%s(%s, %s, N'all update old') AS c", r.Object(instance), low, high)
	}
	return r.Object(instance) + " AS c"
}

// Probe gives the index of each instance that has a change in its range. The
// parameters are the high end of all, and then the low end of each.
func (r Reading) Probe(instances []string) string {
	branches := make([]string, len(instances))
	for i, instance := range instances {
		low := fmt.Sprint("@p", i+2)
		branches[i] = fmt.Sprintf("SELECT %d WHERE EXISTS (SELECT 1 FROM %s WHERE c.[__$start_lsn] BETWEEN %s AND @p1)", i, r.from(instance, low, "@p1"), low)
	}
	return strings.Join(branches, "\nUNION ALL ")
}

// Page reads the rows after a key, in the order of the change table's clustered
// index. The parameters are the number of rows, the high end, and the key's commit
// LSN, command id, sequence value and operation. The function has no command id, and
// gives 0.
func (r Reading) Page(instance string, columns []Column) string {
	command, after := "c.[__$command_id]", "c.[__$seqval] > @p5 OR (c.[__$seqval] = @p5 AND c.[__$operation] > @p6)"
	order := "c.[__$start_lsn], c.[__$command_id], c.[__$seqval], c.[__$operation]"
	if r == ByFunction {
		command, order = "0", "c.[__$start_lsn], c.[__$seqval], c.[__$operation]"
	}
	var list strings.Builder
	for _, c := range columns {
		list.WriteString(", " + c.selected())
	}
	// A row with no command id must come, so that it can be refused.
	missing := " OR c.[__$command_id] IS NULL"
	if r == ByFunction {
		missing = ""
	}
	return fmt.Sprintf(`SELECT TOP (@p1) c.[__$start_lsn], %[1]s, c.[__$seqval], c.[__$operation], c.[__$update_mask], m.tran_begin_time, m.tran_end_time%[2]s
FROM %[3]s LEFT JOIN cdc.lsn_time_mapping AS m ON m.start_lsn = c.[__$start_lsn]
WHERE c.[__$start_lsn] BETWEEN @p3 AND @p2 AND (c.[__$start_lsn] > @p3%[4]s OR %[1]s > @p4 OR (%[1]s = @p4 AND (%[5]s)))
ORDER BY %[6]s`, command, list.String(), r.from(instance, "@p3", "@p2"), missing, after, order)
}
