package bank

// business is what a teller draws from, with the odds of each.
var business = []struct {
	weight int
	draft  func(*draft)
}{
	{400, (*draft).transfer},
	{150, (*draft).haggle},
	{100, (*draft).renumber},
	{100, (*draft).merge},
	{100, (*draft).purge},
	{100, (*draft).regret},
	{48, func(d *draft) { d.keep(d.copyRows(ledger, 2+d.random.IntN(30), 0)...) }},
	{1, func(d *draft) { d.longTransfer() }},
}

// improvise adds some business, and abandons one transaction in ten.
func (d *draft) improvise() {
	total := 0
	for _, b := range business {
		total += b.weight
	}
	for range 1 + d.random.IntN(2) {
		n := d.random.IntN(total)
		for _, b := range business {
			if n -= b.weight; n < 0 {
				b.draft(d)
				break
			}
		}
	}
	d.abandoned = d.random.IntN(10) == 0
}

// takePair takes an account of each table, in either order.
func (d *draft) takePair() (from, to holding) {
	from, _ = d.take(checking)
	to, _ = d.take(savings)
	if d.random.IntN(2) == 0 {
		return to, from
	}
	return from, to
}

func (d *draft) amount() int64 { return 1 + d.random.Int64N(100) }

func (d *draft) transfer() {
	from, to := d.takePair()
	amount := d.amount()
	d.keep(d.add(from, -amount), d.add(to, amount))
}

// haggle changes the same rows several times.
func (d *draft) haggle() {
	from, to := d.takePair()
	for range 3 {
		amount := d.amount()
		to, from = d.add(from, -amount), d.add(to, amount)
	}
	d.keep(from, to)
}

// renumber changes an account's key in the middle of a transfer.
func (d *draft) renumber() {
	from, to := d.takePair()
	amount := d.amount()
	d.keep(d.changeKey(d.add(from, -amount)), d.add(to, amount))
}

// merge closes an account, and opens an empty one in its place.
func (d *draft) merge() {
	from, to := d.takePair()
	d.delete(from)
	d.keep(d.insert(from.Table), d.add(to, from.Amount))
}

func (d *draft) purge() {
	for range 1 + d.random.IntN(5) {
		if h, ok := d.take(ledger); ok {
			d.delete(h)
		}
	}
}

// regret makes and destroys money, and thinks better of it.
func (d *draft) regret() {
	from, to := d.takePair()
	d.undo(func() {
		d.add(to, d.amount())
		d.insert(ledger)
		d.delete(from)
	})
	d.keep(from, to)
}

func (d *draft) longTransfer() Landmark {
	from, to := d.takePair()
	amount := d.amount()
	d.keep(d.add(from, -amount))
	landmark := d.copyLongRun()
	d.keep(d.add(to, amount))
	return landmark
}

// copyLongRun keeps its rows out of the pool, so they never change.
func (d *draft) copyLongRun() Landmark {
	rows := d.copyRows(ledger, longRun, 0)
	return Landmark{Run: d.prefix, Row: rows[longRun*9/10].Stamp}
}
