package ddl

// A Server is what a catalog must know of the server that wrote the log.
type Server struct {
	MariaDB bool
	// Version decides which versioned comments count: 80402 for 8.4.2, 101119 for 10.11.19.
	Version             int
	LowerCaseTableNames int
}

// A Session is the state in which a statement ran, as its query event gives it.
type Session struct {
	Database string
	SQLMode  Mode
	// ServerCharset is character_set_server, which a new database takes if it names none.
	ServerCharset string
	// ImplicitTimestampDefaults is explicit_defaults_for_timestamp=OFF.
	ImplicitTimestampDefaults bool
	// Thread is the connection's id, and ThreadSpecific the event's flag 0x4. They tell temporary tables from real ones.
	Thread         uint32
	ThreadSpecific bool
	// Failed is set when the event has an error code: the server logs a failed statement that left some effect.
	Failed bool
}

// A Mode is sql_mode as a query event holds it.
type Mode uint64

// The modes that change what a statement means. Both servers use the same bits.
const (
	RealAsFloat        Mode = 1 << 0
	ANSIQuotes         Mode = 1 << 2
	Oracle             Mode = 1 << 9
	msSQL              Mode = 1 << 10
	MaxDB              Mode = 1 << 12
	NoBackslashEscapes Mode = 1 << 20
)

// A Kind classifies a statement.
type Kind int

// The kinds of statement.
const (
	Other      Kind = iota // changes neither a table's definition nor its rows: routines, grants, FLUSH
	Definition             // DDL on tables, views, indexes or databases
	DML                    // changes rows that the log does not hold
	Begin
	Commit
	Rollback
	Savepoint
	RollbackTo
	ReleaseSavepoint
	XAStart
	XAEnd
	XAPrepare
	XACommit
	XARollback
)

// A Result says what a statement was and what it did.
type Result struct {
	Kind Kind
	// Changes are in the order in which they took effect. A DROP DATABASE is followed by no DropTable:
	// its tables are in its own change.
	Changes []Change
	// Writes lists the tables whose rows the statement may change without row events: those of DML, and
	// that of a CREATE TABLE … SELECT in statement format.
	Writes []Name
	// WritesUnknown is set when the text does not tell which tables are written, as for a stored function
	// or an updatable view.
	WritesUnknown bool
	// Savepoint is in lower case, as the server compares it.
	Savepoint string
	XID       XID
	OnePhase  bool // XA COMMIT … ONE PHASE
}

// An XID identifies an XA transaction. Its strings hold raw bytes.
type XID struct {
	Global, Branch string
	Format         int64
}

// An Op is what happened to one table or database.
type Op int

// The operations.
const (
	CreateTable Op = iota + 1
	AlterTable
	RenameTable // by RENAME TABLE, or by an ALTER TABLE that may have changed more
	DropTable
	TruncateTable
	CreateIndex
	DropIndex
	CreateDatabase
	AlterDatabase
	DropDatabase
)

// A Change is the effect of a statement on one table or database.
type Change struct {
	Op   Op
	Name Name
	From Name // the name before a RenameTable
	// Table is the definition after the change, and nil after a drop and for a database.
	Table *Table
	// Old has the definitions that the change has replaced or removed.
	Old []*Table
	// Origins gives each column that an ALTER TABLE leaves its name before, or "" if it is new.
	Origins map[string]string
	// Dropped lists the tables that went with a database.
	Dropped []Name
	// DDL is the text that Debezium reports, which for a DROP or RENAME of several tables names only this one.
	DDL string
	// UnloggedRows is set when rows came or went without row events, as by DROP or EXCHANGE PARTITION.
	UnloggedRows bool
	// Quiet is set where Debezium sees no change, as in most DDL on indexes. If all changes of a statement are
	// quiet, it reports the statement's text under the session's database, with no tableChanges.
	Quiet bool
	// ByAlter marks a RenameTable by ALTER TABLE, which Debezium reports without the previous name.
	ByAlter bool
}
