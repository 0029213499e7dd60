// Package tsql holds every statement that the connector sends, but for those that
// a user has written. A connection belongs to one database, so none names one:
// Azure SQL Database would refuse that.
package tsql

import (
	"fmt"
	"strings"
)

// Statements about the database and its tables. In those with parameters, 0 for
// the first asks for all objects.
const (
	Database = `SELECT d.name, d.is_cdc_enabled, d.snapshot_isolation_state, d.collation_name, CAST(SERVERPROPERTY('EngineEdition') AS int),
	CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)), USER_NAME()
FROM sys.databases AS d WHERE d.name = DB_NAME()`

	Now = `SELECT SYSDATETIMEOFFSET()`

	Tables = `SELECT t.object_id, s.name, t.name
FROM sys.tables AS t JOIN sys.schemas AS s ON s.schema_id = t.schema_id
WHERE t.is_ms_shipped = 0 AND (@p1 = 0 OR t.object_id = @p1)`

	Columns = `SELECT c.object_id, c.column_id, c.name, c.system_type_id, c.user_type_id, TYPE_NAME(c.user_type_id), c.max_length, c.[precision], c.scale,
	c.is_nullable, c.is_identity, c.is_computed, c.collation_name, d.definition
FROM sys.columns AS c JOIN sys.tables AS t ON t.object_id = c.object_id
	LEFT JOIN sys.default_constraints AS d ON d.object_id = c.default_object_id
WHERE @p1 = 0 OR c.object_id = @p1
ORDER BY c.object_id, c.column_id`

	// Keys has the index that Debezium takes for a table's key first.
	Keys = `SELECT i.object_id, i.index_id, k.column_id
FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE i.is_unique = 1 AND k.key_ordinal > 0 AND (@p1 = 0 OR i.object_id = @p1)
ORDER BY i.object_id, i.is_primary_key DESC, i.type, i.name, k.key_ordinal`

	// TotalKeys is Keys without the indexes that some rows escape.
	TotalKeys = `SELECT i.object_id, i.index_id, k.column_id
FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND k.key_ordinal > 0 AND (@p1 = 0 OR i.object_id = @p1)
ORDER BY i.object_id, i.is_primary_key DESC, i.type, i.name, k.key_ordinal`

	Instances = `SELECT t.object_id, t.source_object_id, t.capture_instance, t.start_lsn, t.create_date,
	(SELECT MAX(h.ddl_lsn) FROM cdc.ddl_history AS h WHERE h.object_id = t.object_id)
FROM cdc.change_tables AS t
WHERE @p1 = 0 OR t.object_id = @p1
ORDER BY t.create_date, t.start_lsn`

	CapturedColumns = `SELECT c.object_id, c.column_id, c.column_name, c.column_ordinal
FROM cdc.captured_columns AS c
WHERE @p1 = 0 OR c.object_id = @p1
ORDER BY c.object_id, c.column_ordinal`
)

// Statements about the capture job's progress.
const (
	// Newest is the high end of all change tables. It must never be read dirty.
	Newest = `SELECT TOP (1) m.start_lsn, m.tran_end_time, SYSDATETIMEOFFSET() FROM cdc.lsn_time_mapping AS m ORDER BY m.start_lsn DESC`

	// TimeAt gives the time of the last transaction up to an LSN.
	TimeAt = `SELECT TOP (1) m.tran_end_time FROM cdc.lsn_time_mapping AS m WHERE m.start_lsn <= @p1 ORDER BY m.start_lsn DESC`

	// Stretch gives the last of the first 500 LSNs in a range.
	Stretch = `SELECT MAX(s.start_lsn) FROM (SELECT TOP (500) m.start_lsn FROM cdc.lsn_time_mapping AS m
	WHERE m.start_lsn BETWEEN @p1 AND @p2 ORDER BY m.start_lsn) AS s`

	// AnyTransaction looks between two LSNs, the second left out.
	AnyTransaction = `SELECT TOP (1) m.start_lsn FROM cdc.lsn_time_mapping AS m WHERE m.start_lsn >= @p1 AND m.start_lsn < @p2 AND m.tran_id <> 0x00`

	LastScan = `SELECT TOP (1) s.start_time, s.end_time, s.tran_count, s.error_count
FROM sys.dm_cdc_log_scan_sessions AS s WHERE s.session_id > 0 ORDER BY s.session_id DESC`

	// LastError leaves out the message, which can quote a row.
	LastError = `SELECT TOP (1) e.error_number FROM sys.dm_cdc_errors AS e ORDER BY e.entry_time DESC`

	AgentRuns = `SELECT CASE WHEN s.status = 4 THEN 1 ELSE 0 END FROM sys.dm_server_services AS s WHERE s.servicename LIKE N'SQL Server Agent (%'`
)

// Statements of a snapshot's transaction.
const (
	Begin  = `BEGIN TRANSACTION`
	Commit = `COMMIT TRANSACTION`
)

// Isolation sets a level, such as READ COMMITTED.
func Isolation(level string) string { return "SET TRANSACTION ISOLATION LEVEL " + level }

// LockTimeout sets how long locks are waited for; -1 is for ever.
func LockTimeout(millis int64) string { return fmt.Sprint("SET LOCK_TIMEOUT ", millis) }

// Touch reads from a table, which fixes the view of a SNAPSHOT transaction.
func Touch(table string) string { return "SELECT TOP (1) 1 FROM " + table }

// Lock locks a table until the transaction ends. With TOP (0), the server may leave
// the table out of the plan.
func Lock(table string) string { return Touch(table) + " WITH (TABLOCKX)" }

// Name quotes the parts of a name.
func Name(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "[" + strings.ReplaceAll(part, "]", "]]") + "]"
	}
	return strings.Join(quoted, ".")
}

// Text quotes a string.
func Text(s string) string { return "N'" + strings.ReplaceAll(s, "'", "''") + "'" }

// A Column is one to select.
type Column struct {
	Name string
	// AsText has the server convert it to UTF-16.
	AsText bool
}

func (c Column) selected() string {
	if c.AsText {
		return "CAST(c." + Name(c.Name) + " AS nvarchar(max)) AS " + Name(c.Name)
	}
	return "c." + Name(c.Name)
}

// Scan reads a whole table.
func Scan(table string, columns []Column) string {
	return "SELECT " + Selected(columns) + " FROM " + table + " AS c"
}
