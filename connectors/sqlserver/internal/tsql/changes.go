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
// LSN, command id, sequence value and operation.
//
// The function has no command id, and gives 0. Read directly, each branch is a seek:
// with one condition, each page of a transaction would scan all pages before it. Each
// has its own TOP, or a plan that was made for a few rows could sort a backlog for each page.
func (r Reading) Page(instance string, columns []Column) string {
	var list strings.Builder
	for _, c := range columns {
		list.WriteString(", " + c.selected())
	}
	const (
		head = "SELECT TOP (@p1) c.[__$start_lsn], %s, c.[__$seqval], c.[__$operation], c.[__$update_mask], m.tran_begin_time, m.tran_end_time%s\nFROM "
		join = " LEFT JOIN cdc.lsn_time_mapping AS m ON m.start_lsn = c.[__$start_lsn]\n"
		rest = "(c.[__$seqval] > @p5 OR c.[__$operation] > @p6)"
	)
	from := r.from(instance, "@p3", "@p2")
	if r == ByFunction {
		return fmt.Sprintf(head, "0", &list) + from + join +
			"WHERE c.[__$start_lsn] > @p3 OR @p4 < 0 OR (c.[__$seqval] >= @p5 AND " + rest + ")\n" +
			"ORDER BY c.[__$start_lsn], c.[__$seqval], c.[__$operation]"
	}
	const order = "ORDER BY c.[__$start_lsn], c.[__$command_id], c.[__$seqval], c.[__$operation]"
	branch := func(condition string) string {
		return "SELECT * FROM (SELECT TOP (@p1) * FROM " + from + " WHERE c.[__$start_lsn] " + condition + "\n\t\t" + order + ") AS b"
	}
	return fmt.Sprintf(head, "c.[__$command_id]", &list) + "(" +
		branch("= @p3 AND c.[__$command_id] = @p4 AND c.[__$seqval] >= @p5 AND "+rest) + "\n\tUNION ALL " +
		branch("= @p3 AND c.[__$command_id] > @p4") + "\n\tUNION ALL " +
		branch("> @p3 AND c.[__$start_lsn] <= @p2") + ") AS c" + join + order
}
