// Package bank is a workload for any SQL database: concurrent transfers between
// the accounts of two tables, noted in a third. It keeps a journal of what it did,
// and learns the outcome of every commit, also of one that a crash cut short.
package bank

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
)

const (
	checking = "checking"
	savings  = "savings"
	ledger   = "ledger"

	accountsPerTable = 100
	openingBalance   = 1000
	// longRun is enough rows for several of the worker's batches.
	longRun = 3000

	// Sum is what all amounts add up to.
	Sum = 2 * accountsPerTable * openingBalance
)

// Tables are the bank's tables.
var Tables = []string{checking, savings, ledger}

// A Session is one connection to the database.
type Session interface {
	Exec(ctx context.Context, sql string) error
	// Copy inserts rows of an id, an amount and a stamp in the database's fastest way.
	Copy(ctx context.Context, table string, rows [][]any) error
	// Query returns rows by column name, with nil for null.
	Query(ctx context.Context, sql string) ([]map[string]any, error)
	Close()
}

// A Dialect is what differs from one database to the next.
type Dialect struct {
	Connect func(context.Context) (Session, error)
	// Prepare runs once the tables exist.
	Prepare []string

	Begin, Savepoint, RollbackToSavepoint string
	// AddColumn and DropColumn are formats that take a table and the name of a
	// nullable bigint. They must do no harm when repeated, and give up rather than
	// keep other sessions waiting behind a snapshot. If they are empty, no table is altered.
	AddColumn, DropColumn string
	// SplitsKeyChanges is set if the log has a change of key as a delete and an insert.
	SplitsKeyChanges bool
}

// A Bank is the workload on one database. Any goroutine may call its methods.
//
// A transaction takes the rows that it will change out of a pool, and puts them
// back when its outcome is known. So the journal has each key's true order, with
// no help from the database's log.
type Bank struct {
	dialect Dialect
	seed    uint64
	serial  atomic.Int64 // of keys and transactions
	clock   atomic.Int64
	trouble atomic.Pointer[error]

	mu       sync.Mutex
	pool     map[string][]holding // by table
	journal  []audit.Transaction
	askedAt  map[string]audit.Tick // by the stamp of a transaction's first change
	consumed audit.Tick
}

// A holding is a row with its key.
type holding struct {
	audit.Key
	audit.Row
}

// A Landmark is a place within a long run of rows, known by text that passes
// through every protocol as it is.
type Landmark struct {
	// Run is in each row of the run, and Row only in one that is well into it.
	Run, Row string
}

// Open creates and fills the tables. The landmark is in rows that never change,
// so that only a snapshot meets it.
func Open(ctx context.Context, dialect Dialect, seed uint64) (*Bank, Landmark, error) {
	b := &Bank{dialect: dialect, seed: seed, pool: map[string][]holding{}, askedAt: map[string]audit.Tick{}}
	var statements []string
	for _, table := range Tables {
		statements = append(statements, "CREATE TABLE "+table+" (id bigint PRIMARY KEY, amount bigint NOT NULL, stamp varchar(40) NOT NULL)")
	}
	err := b.withSession(ctx, func(s Session) error {
		for _, sql := range append(statements, dialect.Prepare...) {
			if err := s.Exec(ctx, sql); err != nil {
				return fmt.Errorf("%s: %w", sql, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, Landmark{}, err
	}
	d := b.newDraft(nil)
	d.keep(d.copyRows(checking, accountsPerTable, openingBalance)...)
	d.keep(d.copyRows(savings, accountsPerTable, openingBalance)...)
	landmark := d.copyLongRun()
	return b, landmark, b.mustCommit(ctx, d)
}

// LongTransaction drafts a transfer with thousands of rows between its halves.
// It tells its landmark before it commits.
func (b *Bank) LongTransaction(ctx context.Context, tell func(Landmark)) error {
	d := b.newDraft(b.random(uint64(b.Now())))
	tell(d.longTransfer())
	return b.mustCommit(ctx, d)
}

// Transfer commits one transfer. It also passes money to and fro, and has a part
// that is rolled back.
func (b *Bank) Transfer(ctx context.Context) error {
	d := b.newDraft(b.random(uint64(b.Now())))
	d.regret()
	d.haggle()
	return b.mustCommit(ctx, d)
}

// Now reads the clock.
func (b *Bank) Now() audit.Tick { return audit.Tick(b.clock.Add(1)) }

// Consume notes that the feed has delivered the transaction whose first change
// has a stamp.
func (b *Bank) Consume(stamp string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.consumed = max(b.consumed, b.askedAt[stamp])
}

// Consumed tells when the latest of those transactions was about to commit.
func (b *Bank) Consumed() audit.Tick {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.consumed
}

// Journal returns the transactions that are over.
func (b *Bank) Journal() []audit.Transaction {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.journal[:len(b.journal):len(b.journal)]
}

// Trouble returns the latest error that the workload has worked around.
func (b *Bank) Trouble() error {
	if err := b.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// ReadTables returns what the database holds.
func (b *Bank) ReadTables(ctx context.Context) (map[audit.Key]audit.Row, error) {
	tables := map[audit.Key]audit.Row{}
	return tables, b.withSession(ctx, func(s Session) error {
		for _, table := range Tables {
			rows, err := s.Query(ctx, "SELECT * FROM "+table)
			if err != nil {
				return fmt.Errorf("read %s: %w", table, err)
			}
			for _, columns := range rows {
				h, err := parseRow(table, columns)
				if err != nil {
					return err
				}
				tables[h.Key] = h.Row
			}
		}
		return nil
	})
}

func (b *Bank) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(b.seed, stream)) }

func (b *Bank) withSession(ctx context.Context, use func(Session) error) error {
	s, err := b.dialect.Connect(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}

// take removes a row from the pool. The tables of accounts never run out, since
// there are far more accounts than transactions at a time.
func (b *Bank) take(table string, random *rand.Rand) (h holding, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	free := b.pool[table]
	if len(free) == 0 {
		return h, false
	}
	i, last := random.IntN(len(free)), len(free)-1
	h, free[i] = free[i], free[last]
	b.pool[table] = free[:last]
	return h, true
}
