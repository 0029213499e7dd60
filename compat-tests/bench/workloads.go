package main

import "github.com/spoorcdc/spoor/compat-tests/internal/testbed"

// A workload is what the workers are given to read.
type workload struct {
	name, description string
	rows              int64
	layout
	// mysql has the rows written there, and not to PostgreSQL. Of a layout it knows only perTransaction.
	mysql bool
	// snapshot has the rows read from the table, by a new connector in each run.
	snapshot bool
	// connectors is how many of a worker's capture the same rows, if more than one.
	connectors int
	// settings are those of every arm's connectors.
	settings settings
	// target is what spoor must reach in both modes of delivery. A zero in it asks for nothing.
	target ratios
	// shrink, if set, leaves a tenth of the work, for spoor's growth to be measured from.
	shrink func(*workload)
	// study, if set, takes the place of [bench.compare].
	study func(*bench, testbed.T, workload)
}

func (w workload) String() string { return w.name }

func (w workload) backlog(first, rows int64) backlog { return backlog{first, rows, w.layout} }

// events is the number of records that a worker writes for so many rows.
func (w workload) events(rows int64) int64 {
	return rows * int64(w.recordsPerRow()*max(w.connectors, 1))
}

// live workloads are written while the connectors run. To resume so many would take longer than their work.
func (w workload) live() bool { return w.connectors > 1 }

// ratios say how many times better spoor is: faster, and lower in CPU and memory.
type ratios struct{ rate, cpu, memory float64 }

var (
	inBulk   = layout{perTransaction: 1000}
	oneByOne = layout{perTransaction: 1}
	atOnce   = layout{perTransaction: 100_000}
)

func fewerRows(w *workload) { w.rows = max(w.rows/10, 1) }

var workloads = []workload{
	{
		name: "bulk", description: "PostgreSQL, 1,000 rows a transaction",
		rows: 400_000, layout: inBulk, target: ratios{rate: 2, cpu: 6, memory: 10}, shrink: fewerRows,
	},
	{
		name: "one-row", description: "PostgreSQL, one row a transaction",
		rows: 250_000, layout: oneByOne, target: ratios{rate: 2, cpu: 6, memory: 10},
	},
	{
		name: "snapshot", description: "PostgreSQL, initial snapshot", snapshot: true,
		rows: 600_000, layout: atOnce, target: ratios{rate: 6, cpu: 8, memory: 10},
	},
	{
		name: "mysql-bulk", description: "MySQL, 1,000 rows a transaction", mysql: true,
		rows: 500_000, layout: inBulk, target: ratios{rate: 5, cpu: 7, memory: 10},
	},
	{
		name: "mysql-one-row", description: "MySQL, one row a transaction", mysql: true,
		rows: 250_000, layout: oneByOne, target: ratios{rate: 3, cpu: 5, memory: 10},
	},
	{
		name: "mysql-snapshot", description: "MySQL, initial snapshot", mysql: true, snapshot: true,
		rows: 600_000, layout: atOnce, target: ratios{rate: 6, cpu: 8, memory: 10},
	},
	{
		name: "delay", description: "from commit to a consumer that reads committed, at 1,000 transactions/s",
		rows: 6000, study: (*bench).delay,
	},
	{
		name: "start", description: "from starting a worker until /health gives 200",
		study: (*bench).startUp,
	},
	{
		name: "updates", description: "PostgreSQL, 500 rows updated and deleted in a transaction",
		rows: 100_000, layout: layout{perTransaction: 500, churn: true}, settings: settings{"snapshot.mode": "no_data"}, shrink: fewerRows,
	},
	{
		name: "wide", description: "PostgreSQL, 100 columns",
		rows: 50_000, layout: layout{perTransaction: 1000, extraColumns: 90}, shrink: func(w *workload) { w.extraColumns = 0 },
	},
	{
		name: "schemas", description: "PostgreSQL, JSON with schemas",
		rows: 150_000, layout: inBulk, shrink: fewerRows,
		settings: settings{"key.converter.schemas.enable": "true", "value.converter.schemas.enable": "true"},
	},
	{
		name: "avro", description: "PostgreSQL, Avro",
		rows: 250_000, layout: inBulk, shrink: fewerRows, study: (*bench).avro,
	},
	{
		name: "transforms", description: "PostgreSQL, through ExtractNewRecordState and RegexRouter",
		rows: 250_000, layout: inBulk, study: (*bench).transforms,
	},
	{
		name: "processors", description: "PostgreSQL, through processors",
		rows: 100_000, layout: inBulk, study: (*bench).processors,
	},
	{
		name: "trail-bulk", description: "the trail of 12 partitions with lz4, 1,000 rows a transaction",
		rows: 500_000, layout: inBulk, study: (*bench).trail,
	},
	{
		name: "trail-one-row", description: "the trail of 12 partitions with lz4, one row a transaction",
		rows: 200_000, layout: oneByOne, study: (*bench).trail,
	},
	{
		name: "replicator", description: "one partition with lz4, copied from another cluster",
		rows: 1_000_000, target: ratios{rate: 1, cpu: 3}, study: (*bench).replicator,
	},
	{
		name: "handover", description: "from the signal to a task's worker until another delivers",
		study: (*bench).handover,
	},
	{
		name: "connectors", description: "PostgreSQL, 100 connectors on one worker that each capture all rows",
		rows: 2000, layout: inBulk, connectors: 100, shrink: func(w *workload) { w.connectors /= 10 },
	},
	{
		name: "tables", description: "PostgreSQL, 1,000 tables that take turns at transactions of 20 rows",
		rows: 200_000, layout: layout{perTransaction: 20, tables: 1000}, shrink: func(w *workload) { w.tables /= 10; fewerRows(w) },
	},
}
