package tabledef

import "slices"

// The kinds of [Change], in the order in which [Diff] lists them.
const (
	DropColumn     = "drop_column"
	RenameColumn   = "rename_column"
	ModifyColumn   = "modify_column"
	AddColumn      = "add_column"
	ReorderColumns = "reorder_columns"
	ChangeKey      = "change_key"
)

var kinds = []string{DropColumn, RenameColumn, ModifyColumn, AddColumn, ReorderColumns, ChangeKey}

// A Change is one difference between two definitions.
type Change struct {
	Kind string
	// Column is the name after the change, or that of a dropped one. Previous is the name before a rename.
	Column, Previous string
}

// Diff compares columns and keys. A key whose column is renamed has not changed.
func Diff(before, after *Table) (changes []Change) {
	renamed := map[string]string{}
	var kept []int
	for _, was := range before.Columns {
		i := slices.IndexFunc(after.Columns, func(c Column) bool { return c.Number != 0 && c.Number == was.Number })
		if j := after.Index(was.Name); i < 0 && j >= 0 && isNamesake(before, was, after.Columns[j]) {
			i = j
		}
		if i < 0 {
			changes = append(changes, Change{Kind: DropColumn, Column: was.Name})
			continue
		}
		now := after.Columns[i]
		if kept, renamed[was.Name] = append(kept, i), now.Name; now.Name != was.Name {
			changes = append(changes, Change{RenameColumn, now.Name, was.Name})
		}
		if now.Type != was.Type || now.Nullable != was.Nullable || now.Default != was.Default {
			changes = append(changes, Change{Kind: ModifyColumn, Column: now.Name})
		}
	}
	for i, c := range after.Columns {
		if !slices.Contains(kept, i) {
			changes = append(changes, Change{Kind: AddColumn, Column: c.Name})
		}
	}
	if !slices.IsSorted(kept) {
		changes = append(changes, Change{Kind: ReorderColumns})
	}
	// A key's column may be one that is not published, and so is not listed.
	if !slices.EqualFunc(before.Key, after.Key, func(was, now string) bool { return renamed[was] == now || before.Index(was) < 0 && was == now }) {
		changes = append(changes, Change{Kind: ChangeKey})
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	return changes
}

// isNamesake reports whether two columns of one name are the same, for all that their numbers tell.
func isNamesake(before *Table, was, now Column) bool {
	return now.Number == 0 || was.Number == 0 && !slices.ContainsFunc(before.Columns, func(c Column) bool { return c.Number == now.Number })
}
