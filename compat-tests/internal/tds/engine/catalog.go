package engine

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

var columnDeclaration = regexp.MustCompile(`(\S+) (\w+)(?:\((\w+)\))?(?:,|$)`)

// columnsOf reads a list such as "id int, name varchar(10)".
func columnsOf(list string) []Column {
	return each(columnDeclaration.FindAllStringSubmatch(list, -1), func(m []string) Column {
		if m[3] == "" {
			return Column{m[1], sqltype.Named(m[2])}
		}
		length, _ := strconv.Atoi(m[3])
		return Column{m[1], sqltype.Named(m[2], cmp.Or(length, sqltype.Max))}
	})
}

func newResult(columns string) *Result { return &Result{Columns: columnsOf(columns)} }

// add appends a row, for which it also takes int, bool and the server's clock.
func (r *Result) add(values ...any) {
	for i, v := range values {
		switch v := v.(type) {
		case int:
			values[i] = int64(v)
		case bool:
			values[i] = flag(v)
		case time.Time:
			values[i] = wall(v)
		}
	}
	r.Rows = append(r.Rows, values)
}

func orNil(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func (s *Session) visibleTables(db *database) (tables []*table) {
	for _, key := range slices.Sorted(maps.Keys(db.tables)) {
		if s.maySee(db.tables[key]) {
			tables = append(tables, db.tables[key])
		}
	}
	return tables
}

func (s *Session) definition(t *table, c column) any {
	if !s.may(t.db, "view definition", t.schema.name, t.name) {
		return nil
	}
	return orNil(c.defaultText)
}

// view returns the rows of a catalog view, or nil if there is none of that name.
func (s *Session) view(name objectName) *Result {
	var r *Result
	switch db := name.db; name.key() {
	case "sys.databases":
		r = newResult("name sysname, database_id int, is_cdc_enabled bit, snapshot_isolation_state tinyint, is_read_committed_snapshot_on bit, collation_name sysname")
		for _, db := range s.engine.databases {
			r.add(db.name, db.id, db.cdc != nil, db.allowsSnapshot, db.readsCommittedSnapshot, sqltype.DefaultCollation)
		}
	case "sys.server_principals":
		r = newResult("name sysname")
		for _, l := range s.engine.logins {
			r.add(l.name)
		}
	case "sys.database_principals":
		r = newResult("name sysname")
		for _, p := range db.principals {
			r.add(p.name)
		}
	case "sys.schemas":
		r = newResult("name sysname, schema_id int")
		for _, in := range db.schemas {
			r.add(in.name, in.id)
		}
	case "sys.types":
		r = newResult("name sysname, system_type_id tinyint, user_type_id int, is_user_defined bit")
		for _, kind := range sqltype.Kinds[sqltype.Binary:] {
			r.add(kind.Name, kind.SystemID, kind.UserID, false)
		}
	case "sys.tables":
		r = newResult("name sysname, object_id int, schema_id int, create_date datetime, is_ms_shipped bit, is_tracked_by_cdc bit")
		for _, t := range s.visibleTables(db) {
			r.add(t.name, t.id, t.schema.id, t.created, t.system, t.isCaptured())
		}
	case "sys.partitions":
		r = newResult("object_id int, index_id int, rows bigint")
		for _, t := range s.visibleTables(db) {
			r.add(t.id, t.primaryKey() != nil, len(t.rows)-t.dead)
		}
	case "sys.columns":
		r = s.columnsView(db)
	case "sys.default_constraints":
		r = newResult("object_id int, parent_object_id int, parent_column_id int, definition nvarchar(max)")
		for _, t := range s.visibleTables(db) {
			for i, c := range t.columns {
				if c.fallback != nil {
					r.add(c.defaultID, t.id, i+1, s.definition(t, c))
				}
			}
		}
	case "sys.indexes":
		r, _ = s.indexViews(db)
	case "sys.index_columns":
		_, r = s.indexViews(db)
	case "cdc.change_tables", "cdc.captured_columns", "cdc.index_columns":
		if db.cdc != nil {
			s.demand(db, "select", "cdc", name.name)
			r = db.cdc.view(name.key())
		}
	default:
		return s.managementView(name)
	}
	if r != nil {
		s.access(name.db)
	}
	return r
}

func (s *Session) columnsView(db *database) *Result {
	r := newResult(`object_id int, name sysname, column_id int, system_type_id tinyint, user_type_id int, max_length smallint, precision tinyint,
		scale tinyint, collation_name sysname, is_nullable bit, is_identity bit, is_computed bit, default_object_id int`)
	for _, t := range s.visibleTables(db) {
		for i, c := range t.columns {
			var collation any
			if c.Type.IsString() {
				collation = cmp.Or(c.Type.Collation, sqltype.DefaultCollation)
			}
			if kind := sqltype.Kinds[c.Type.Kind]; c.Name != "" {
				r.add(t.id, c.Name, i+1, kind.SystemID, kind.UserID, c.Type.Size(), c.Type.Precision,
					c.Type.Scale, collation, c.nullable, c.increment != 0, c.computed != nil, c.defaultID)
			}
		}
	}
	return r
}

// indexViews has a primary key clustered, and no other index.
func (s *Session) indexViews(db *database) (indexes, columns *Result) {
	indexes = newResult("object_id int, name sysname, index_id int, type tinyint, is_unique bit, is_primary_key bit, has_filter bit, is_disabled bit")
	columns = newResult("object_id int, index_id int, index_column_id int, column_id int, key_ordinal tinyint, is_included_column bit")
	for _, t := range s.visibleTables(db) {
		if t.primaryKey() == nil {
			indexes.add(t.id, nil, 0, 0, false, false, false, false)
		}
		for n, x := range t.indexes {
			id := n + 2
			if x.primary {
				id = 1
			}
			indexes.add(t.id, x.name, id, min(id, 2), x.unique, x.primary, false, false)
			for i, at := range x.columns {
				columns.add(t.id, id, i+1, at+1, i+1, false)
			}
		}
	}
	return indexes, columns
}

func (c *capture) view(name string) (r *Result) {
	switch name {
	case "cdc.change_tables":
		r = newResult(`object_id int, version int, source_object_id int, capture_instance sysname, start_lsn binary(10), end_lsn binary(10),
			supports_net_changes bit, has_drop_pending bit, role_name sysname, index_name sysname, filegroup_name sysname, create_date datetime, partition_switch bit`)
		for _, in := range c.instances {
			r.add(in.table.id, 0, in.source.id, in.name, in.start, nil, in.supportsNet, nil, orNil(in.role), in.keyName(), nil, in.table.created, true)
		}
	case "cdc.captured_columns":
		r = newResult("object_id int, column_name sysname, column_id int, column_type sysname, column_ordinal int, is_computed bit")
		for _, in := range c.instances {
			for i, at := range in.captured {
				stored := in.table.columns[leadingColumns+i]
				r.add(in.table.id, stored.Name, at+1, stored.Type.Name(), i+1, in.source.columns[at].computed != nil)
			}
		}
	default:
		r = newResult("object_id int, column_name sysname, index_ordinal tinyint, column_id int")
		for _, in := range c.instances {
			for i, at := range cmp.Or(in.key, &index{}).columns {
				r.add(in.table.id, in.source.columns[at].Name, i+1, at+1)
			}
		}
	}
	return r
}

func (s *Session) managementView(name objectName) (r *Result) {
	job := name.db.cdc
	if job == nil || s.replica {
		job = &capture{}
	}
	switch name.key() {
	case "sys.dm_server_services":
		if s.engine.Azure {
			panic(fail(208, "Invalid object name '%s'.", name.written))
		}
		if !s.login.sysadmin && !s.login.viewsServerState {
			panic(fail(300, "VIEW SERVER STATE permission was denied on object 'server', database 'master'."))
		}
		r = newResult("servicename nvarchar(256), status int, status_desc nvarchar(256)")
		r.add("SQL Server (MSSQLSERVER)", 4, "Running")
		r.add("SQL Server Agent (MSSQLSERVER)", 4, "Running")
		return r
	case "sys.dm_cdc_errors":
		r = newResult("session_id int, phase_number int, entry_time datetime, error_number int, error_severity int, error_state int, error_message nvarchar(1024)")
		for _, values := range job.errors {
			r.add(slices.Clone(values)...)
		}
	case "sys.dm_cdc_log_scan_sessions":
		r = newResult(`session_id int, start_time datetime, end_time datetime, scan_phase nvarchar(200), error_count int,
			start_lsn nvarchar(23), end_lsn nvarchar(23), tran_count bigint, command_count bigint, empty_scan_count int`)
		for i, one := range job.scans {
			if i == 0 {
				r.add(0, one.started, job.scans[len(job.scans)-1].ended, "Aggregate", 0, lsnText(nil), lsnText(nil), 0, 0, 0)
			}
			r.add(one.id, one.started, one.ended, "Done", one.errors, lsnText(one.first), lsnText(one.last), one.transactions, one.commands, one.empty)
		}
	default:
		return nil
	}
	if !s.login.viewsServerState && !s.may(name.db, "view database state", "", "") {
		panic(fail(297, "The user does not have permission to perform this action."))
	}
	return r
}

func lsnText(lsn []byte) string {
	lsn = append(slices.Clip(lsn), make([]byte, 10)...)
	return fmt.Sprintf("%X:%X:%X\x00", lsn[:4], lsn[4:8], lsn[8:10])
}
