package engine

import (
	"slices"
	"time"

	"github.com/sqlc-dev/teesql/ast"
)

// The isolation levels, as the parser names them.
const (
	readUncommitted = "ReadUncommitted"
	readCommitted   = "ReadCommitted"
	// readCommittedLock is a hint's, and takes locks also under READ_COMMITTED_SNAPSHOT.
	readCommittedLock = "ReadCommittedLock"
	repeatableRead    = "RepeatableRead"
	serializable      = "Serializable"
	snapshot          = "Snapshot"
)

var (
	errBlocked   = fail(0, "the statement must wait for a lock")
	errCancelled = fail(0, "the client has cancelled the request")
)

type transaction struct {
	depth      int
	began      time.Time // of the first access to data
	snapshot   int64     // the last commit that it sees, or 0
	steps      []step
	savepoints map[string]int
	commands   int64
	waitsFor   *transaction
}

// A step is a write or a lock.
type step struct {
	undo   func()
	commit func()
	change *change // what the log gets
}

// blockOn gives the statement up until other has released a lock.
func (tx *transaction) blockOn(other *transaction) {
	if other != nil && other != tx {
		tx.waitsFor = other
		panic(errBlocked)
	}
}

func (tx *transaction) undoTo(mark int) {
	for _, st := range slices.Backward(tx.steps[mark:]) {
		st.undo()
	}
	tx.steps = tx.steps[:mark]
}

// atomically runs a statement in whole or not at all, and commits it if no transaction is open.
func (s *Session) atomically(statement func()) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	var timeout <-chan time.Time
	for {
		mark := len(s.tx.steps)
		err := try(statement)
		if err != nil {
			s.tx.undoTo(min(mark, len(s.tx.steps)))
		}
		if err == errBlocked {
			if timeout == nil && s.lockTimeout >= 0 {
				timeout = time.After(s.lockTimeout)
			}
			if s.await(timeout) {
				continue
			}
			if err = fail(1222, "Lock request time out period exceeded."); s.ctx.Err() != nil {
				err = errCancelled
			}
		}
		if s.tx.depth == 0 {
			s.commit()
		}
		if err != nil {
			panic(err)
		}
		return
	}
}

// await reports whether a lock was released in time.
func (s *Session) await(timeout <-chan time.Time) bool {
	tx, released := s.tx, s.engine.released
	for other := tx.waitsFor; other != nil; other = other.waitsFor {
		if other == tx {
			tx.waitsFor = nil
			s.rollBack()
			panic(fail(1205, "Transaction was deadlocked on lock resources with another process and has been chosen as the deadlock victim. Rerun the transaction."))
		}
	}
	s.engine.mu.Unlock()
	defer func() {
		s.engine.mu.Lock()
		tx.waitsFor = nil
	}()
	select {
	case <-released:
		return true
	case <-timeout:
	case <-s.ctx.Done():
	}
	return false
}

// level returns the isolation in effect. A readable secondary knows only one.
func (s *Session) level() string {
	if s.replica {
		return snapshot
	}
	return s.isolation
}

// access notes that the statement reads or writes a database's data.
func (s *Session) access(db *database) {
	tx := s.tx
	if s.implicit && tx.depth == 0 {
		s.begin()
	}
	if s.level() == snapshot && !s.replica && !db.allowsSnapshot {
		panic(fail(3952, "Snapshot isolation transaction failed accessing database '%s' because snapshot isolation is not allowed in this database. Use ALTER DATABASE to allow snapshot isolation.", db.name))
	}
	if s.level() == snapshot && tx.snapshot == 0 {
		if !tx.began.IsZero() {
			panic(fail(3951, "Transaction failed in database '%s' because the statement was run under snapshot isolation but the transaction did not start in snapshot isolation.", db.name))
		}
		s.engine.commits++
		tx.snapshot = s.engine.commits
	}
	if tx.began.IsZero() {
		tx.began = s.engine.now()
	}
}

func (s *Session) begin() {
	if s.tx.depth++; s.tx.depth == 1 {
		s.emit(Began)
	}
}

func (s *Session) commit() {
	s.engine.commits++
	changes := map[*database][]*change{}
	for _, st := range s.tx.steps {
		st.commit()
		if st.change != nil {
			changes[st.change.table.db] = append(changes[st.change.table.db], st.change)
		}
	}
	for db, list := range changes {
		db.append(entry{began: s.tx.began, ended: s.engine.now(), changes: list})
	}
	s.end(len(s.tx.steps) > 0)
}

func (s *Session) rollBack() {
	if s.tx.depth > 0 {
		s.emit(RolledBack)
	}
	s.tx.undoTo(0)
	s.end(true)
}

func (s *Session) end(heldLocks bool) {
	s.tx = &transaction{}
	if heldLocks {
		s.engine.wake()
	}
}

func (e *Engine) wake() {
	close(e.released)
	e.released = make(chan struct{})
}

func (e *Engine) hasSnapshots() bool {
	for s := range e.sessions {
		if s.tx.snapshot != 0 {
			return true
		}
	}
	return false
}

func (s *Session) controlTransaction(statement ast.Statement) bool {
	tx := s.tx
	mustBeOpen := func(number int, verb string) {
		if tx.depth == 0 {
			panic(fail(number, "The %s TRANSACTION request has no corresponding BEGIN TRANSACTION.", verb))
		}
	}
	switch n := statement.(type) {
	case *ast.BeginTransactionStatement:
		if s.implicit && tx.depth == 0 {
			s.begin()
		}
		s.begin()
	case *ast.CommitTransactionStatement:
		mustBeOpen(3902, "COMMIT")
		if tx.depth--; tx.depth == 0 {
			s.emit(Committed)
		}
	case *ast.SaveTransactionStatement:
		mustBeOpen(628, "SAVE")
		if tx.savepoints == nil {
			tx.savepoints = map[string]int{}
		}
		tx.savepoints[n.Name.Value] = len(tx.steps)
	case *ast.RollbackTransactionStatement:
		mustBeOpen(3903, "ROLLBACK")
		if n.Name == nil {
			s.rollBack()
			break
		}
		mark, ok := tx.savepoints[n.Name.Value]
		if !ok {
			panic(fail(6401, "Cannot roll back %s. No transaction or savepoint of that name was found.", n.Name.Value))
		}
		tx.undoTo(mark)
		s.engine.wake()
	default:
		return false
	}
	return true
}
