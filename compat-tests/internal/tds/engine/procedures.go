package engine

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

type procedure struct {
	parameters string // their names in order
	run        func(invocation) *Result
}

type invocation struct {
	*Session
	db   *database
	args map[string]expr
}

func (c invocation) text(name string) string {
	if e, ok := c.args[name]; ok {
		s, _ := e.as(textType).value().(string)
		return s
	}
	return ""
}

var procedures = map[string]procedure{
	"sp_cdc_enable_db":  {"", enableDatabase},
	"sp_cdc_disable_db": {"", disableDatabase},
	"sp_cdc_enable_table": {
		"source_schema source_name capture_instance supports_net_changes role_name index_name captured_column_list filegroup_name", enableTable,
	},
	"sp_cdc_disable_table":            {"source_schema source_name capture_instance", disableTable},
	"sp_cdc_start_job":                {"job_type", func(c invocation) *Result { return c.setJob(true) }},
	"sp_cdc_stop_job":                 {"job_type", func(c invocation) *Result { return c.setJob(false) }},
	"sp_cdc_scan":                     {"maxtrans maxscans continuous pollinginterval", scanByHand},
	"sp_cdc_cleanup_change_table":     {"capture_instance low_water_mark threshold", cleanUpByHand},
	"sp_cdc_help_jobs":                {"", helpJobs},
	"sp_cdc_help_change_data_capture": {"", helpCapture},

	"sp_tables":         {"table_name table_owner table_qualifier table_type", odbcTables},
	"sp_columns_100":    {"table_name table_owner table_qualifier column_name namescope odbcver", odbcColumns},
	"sp_pkeys":          {"table_name table_owner table_qualifier", odbcPrimaryKey},
	"sp_statistics_100": {"table_name table_owner table_qualifier index_name is_unique accuracy", odbcIndexes},
	"sp_unprepare":      {"handle", func(invocation) *Result { return nil }},
}

func (s *Session) call(n *ast.ExecuteSpecification) *Result {
	reference, ok := n.ExecutableEntity.(*ast.ExecutableProcedureReference)
	lacks(!ok || n.Variable != nil, "this form of EXEC")
	name := s.objectName(reference.ProcedureReference.ProcedureReference.Name)
	p, ok := procedures[lower(name.name)]
	lacks(!ok, "the procedure "+name.written)
	c, names := invocation{s, name.db, map[string]expr{}}, strings.Fields(p.parameters)
	for i, arg := range reference.Parameters {
		if arg.Variable == nil {
			c.args[names[i]] = s.scope().scalar(arg.ParameterValue)
			continue
		}
		name := lower(arg.Variable.Name[1:])
		lacks(!slices.Contains(names, name), "the parameter @"+name)
		c.args[name] = s.scope().scalar(arg.ParameterValue)
	}
	return p.run(c)
}

func (db *database) capture() *capture {
	if db.cdc == nil {
		panic(fail(22901, "The database '%s' is not enabled for Change Data Capture. Ensure that the correct database context is set and retry the operation.", db.name))
	}
	return db.cdc
}

func (c invocation) administer() *capture {
	c.demandOwner(c.db)
	return c.db.capture()
}

func (e *Engine) systemTable(db *database, name string, columns []Column) *table {
	full := objectName{db: db, schema: "cdc", name: name}
	t := e.newTable(full)
	t.system, t.columns = true, each(columns, func(c Column) column { return column{Column: c, nullable: true} })
	db.tables[full.key()] = t
	return t
}

func enableDatabase(c invocation) *Result {
	c.demandOwner(c.db)
	if e, db := c.engine, c.db; db.cdc == nil {
		db.schemas["cdc"] = &schema{e.newID(), "cdc"}
		db.cdc = &capture{
			db: db,
			mapping: e.systemTable(db, "lsn_time_mapping", columnsOf(
				"start_lsn binary(10), tran_begin_time datetime, tran_end_time datetime, tran_id varbinary(10), tran_begin_lsn binary(10)")),
			history: e.systemTable(db, "ddl_history", columnsOf(
				"source_object_id int, object_id int, required_column_update bit, ddl_command nvarchar(max), ddl_lsn binary(10), ddl_time datetime")),
		}
		db.cdc.mapping.order = []int{0}
	}
	return nil
}

func disableDatabase(c invocation) *Result {
	c.administer()
	for key, t := range c.db.tables {
		if t.system {
			delete(c.db.tables, key)
		}
	}
	delete(c.db.schemas, "cdc")
	c.db.cdc, c.db.unread = nil, nil
	return nil
}

func (c invocation) source() *table {
	t := c.db.tables[qualified(c.text("source_schema"), c.text("source_name"))]
	if t == nil {
		panic(fail(22931, "Source table '%s.%s' does not exist in the current database.", c.text("source_schema"), c.text("source_name")))
	}
	t.lockExclusively(c.tx)
	return t
}

func (c *capture) instance(name string) *instance {
	return find(c.instances, func(in *instance) bool { return strings.EqualFold(in.name, name) })
}

func enableTable(c invocation) *Result {
	cdc, t := c.administer(), c.source()
	in := &instance{name: cmp.Or(c.text("capture_instance"), t.schema.name+"_"+t.name), role: c.text("role_name"), source: t, key: t.primaryKey()}
	switch _, hasRole := c.args["role_name"]; {
	case !hasRole:
		panic(fail(201, "Procedure or function 'sp_cdc_enable_table' expects parameter '@role_name', which was not supplied."))
	case cdc.instance(in.name) != nil:
		panic(fail(22926, "Could not create a capture instance because the capture instance name '%s' already exists in the current database.", in.name))
	case len(t.instances()) == 2:
		panic(fail(22962, "Two capture instances already exist for source table '%s.%s'. A table can have at most two capture instances.", t.schema.name, t.name))
	}
	if name := c.text("index_name"); name != "" {
		in.key = find(t.indexes, func(x *index) bool { return strings.EqualFold(x.name, name) })
	}
	in.supportsNet = in.key != nil && c.text("supports_net_changes") != "0"
	if in.role != "" && c.db.principals[lower(in.role)] == nil {
		c.db.principals[lower(in.role)] = newPrincipal(in.role)
	}
	var listed []int
	for name := range strings.FieldsFuncSeq(c.text("captured_column_list"), func(r rune) bool { return r == ',' }) {
		listed = append(listed, t.column(strings.Trim(name, " []")))
	}
	columns := columnsOf("__$start_lsn binary(10), __$end_lsn binary(10), __$seqval binary(10), __$operation int, __$update_mask varbinary(128)")
	for i, source := range t.columns {
		if source.Name != "" && (listed == nil || slices.Contains(listed, i)) {
			in.captured, columns = append(in.captured, i), append(columns, Column{source.Name, storedType(source)})
		}
	}
	in.table = c.engine.systemTable(c.db, in.name+"_CT", append(columns, Column{"__$command_id", intType}))
	in.table.order = []int{0}
	in.enabled = c.db.append(entry{began: c.engine.now(), ended: c.engine.now()})
	in.start, cdc.instances = in.enabled, append(cdc.instances, in)
	if !cdc.hasJob {
		cdc.hasJob, cdc.running = true, true
	}
	return nil
}

func disableTable(c invocation) *Result {
	cdc, found := c.administer(), false
	for _, in := range c.source().instances() {
		if name := c.text("capture_instance"); strings.EqualFold(name, in.name) || name == "all" {
			cdc.remove(in)
			found = true
		}
	}
	if !found {
		panic(noSuchInstance(c))
	}
	return nil
}

func noSuchInstance(c invocation) *sqltype.Error {
	return fail(22960, "Change data capture instance '%s' has not been enabled.", c.text("capture_instance"))
}

func (c invocation) setJob(running bool) *Result {
	if cdc := c.administer(); c.text("job_type") != "cleanup" {
		cdc.running = running
	}
	return nil
}

func scanByHand(c invocation) *Result {
	cdc := c.administer()
	if cdc.running && !c.engine.Azure {
		panic(fail(22903, "Another connection is already running 'sp_replcmds' for Change Data Capture in the current database."))
	}
	cdc.scan(c.engine, true)
	for scans := 1; scans < 10 && len(c.db.unread) > 0; scans++ {
		cdc.scan(c.engine, false)
	}
	return nil
}

func cleanUpByHand(c invocation) *Result {
	cdc := c.administer()
	in := cdc.instance(c.text("capture_instance"))
	if in == nil {
		panic(noSuchInstance(c))
	}
	low, given := c.args["low_water_mark"].as(lsnType).value().([]byte)
	if given && !slices.ContainsFunc(cdc.mapping.rows, func(r *row) bool { return bytes.Equal(r.key[0].([]byte), low) }) {
		panic(fail(22964, "LSN 0x%X, specified as the new low end point for the change table cleanup, must represent the start_lsn value of a current entry in the cdc.lsn_time_mapping table.", low))
	}
	cdc.cleanUp(in, low)
	return nil
}

func helpJobs(c invocation) *Result {
	r := newResult("job_id uniqueidentifier, job_type nvarchar(20), job_name sysname, maxtrans int, maxscans int, continuous bit, pollinginterval bigint, retention bigint, threshold bigint")
	if c.administer().hasJob {
		r.add(make([]byte, 16), "capture", "cdc."+c.db.name+"_capture", maxTransactions, 10, true, 1, 0, 0)
		r.add(make([]byte, 16), "cleanup", "cdc."+c.db.name+"_cleanup", 0, 0, false, 0, 4320, 5000)
	}
	return r
}

func helpCapture(c invocation) *Result {
	r := newResult(`source_schema sysname, source_table sysname, capture_instance sysname, object_id int, source_object_id int, start_lsn binary(10),
		end_lsn binary(10), supports_net_changes bit, has_drop_pending bit, role_name sysname, index_name sysname, filegroup_name sysname, create_date datetime`)
	for _, in := range c.db.capture().instances {
		if c.mayRead(in) {
			r.add(in.source.schema.name, in.source.name, in.name, in.table.id, in.source.id, in.start,
				nil, in.supportsNet, nil, orNil(in.role), in.keyName(), nil, in.table.created)
		}
	}
	return r
}

func (in *instance) keyName() any {
	if in.key == nil {
		return nil
	}
	return in.key.name
}
