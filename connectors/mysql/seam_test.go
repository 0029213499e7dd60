package mysql

import "testing"

// The view misses a committing XA transaction only once in thousands of tries, so
// this looks at what prevents it.
func TestMariaDBLocksOnlyWhileXAIsInUse(t *testing.T) {
	on(t, func(r *rig) {
		locks := func() bool {
			flushes := func() (n int) {
				must(0, r.server.DB().QueryRow("SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'COM_FLUSH'").Scan(&n))
				return n
			}
			before := flushes()
			r.start()
			return flushes() > before
		}
		if r.exec("CREATE TABLE t (id int PRIMARY KEY)"); locks() {
			r.Error("it locks with no XA transaction about")
		}
		if r.exec("XA START 'x'; INSERT INTO t VALUES (1); XA END 'x'; XA PREPARE 'x'"); !locks() {
			r.Error("it takes no lock although an XA transaction may commit")
		}
		r.as("")
		unlocked := r.start().sink()
		r.exec("XA COMMIT 'x'")
		r.expect(r.catchUp(unlocked, 1), "t {after={id=1},op=c}")
	}, mariaDB)
}
