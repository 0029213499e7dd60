package trail

// Distrust makes the consumer believe at once that something is missing.
func (c *Consumer) Distrust() { c.cluster.grace = 0 }

// Confine lowers the bounds on a transaction's listing and on fetched records.
func (c *Consumer) Confine(listing int64, records int) {
	c.sequence.limit, c.records.cache.limit = listing, records
}

// Held is the size of the records that have been fetched and not handed out.
func (c *Consumer) Held() int { return c.records.cache.held }
