// The bodies of the REST API, as far as the console reads them.
declare namespace Api {
  type Config = Record<string, string>;
  type State = "RUNNING" | "PAUSED" | "STOPPED" | "FAILED" | "RESTARTING" | "UNASSIGNED";

  interface Advice { cause: string; cure: string }
  interface Trouble extends Advice { kind: "failed" | "waiting" }

  interface Overview {
    version: string;
    worker: string;
    group: string;
    row_data: boolean;
    workers: { id: string; leader: boolean; connectors: number; tasks: number; error?: string }[];
    connectors: Connector[];
  }

  interface Connector {
    name: string;
    class: string;
    target: "RUNNING" | "PAUSED" | "STOPPED";
    state: State;
    worker_id: string;
    trouble?: Trouble;
    tasks: Task[];
  }

  interface Task {
    id: number;
    state: State;
    worker_id: string;
    trouble?: Trouble;
    progress?: { at: number; started: number; records: number; lag_seconds: number; snapshots: Snapshot[] };
  }

  interface Snapshot {
    database?: string;
    state: "running" | "completed" | "interrupted";
    ratio: number;
    rows: number;
    expected_rows: number;
    seconds_left: number | null;
    tables: number;
    remaining_tables: number;
  }

  interface SnapshotTable {
    name: string;
    state: "waiting" | "reading" | "done" | "kept";
    rows: number;
    estimated_rows: number | null;
  }

  interface Snapshots { snapshots: { state: Snapshot["state"]; tables: SnapshotTable[] }[] }

  interface Kafka {
    cluster_id: string;
    exactly_once: boolean;
    creates_topics: boolean;
    key_converter: string;
    value_converter: string;
    clients: KafkaClient[];
  }

  interface KafkaClient {
    name: "worker" | "producer" | "admin";
    bootstrap_servers: string;
    security_protocol: string;
    tls: boolean;
    client_certificate: boolean;
    sasl_mechanism?: string;
    user?: string;
  }

  interface Plugin { class: string }

  interface Setting {
    name: string;
    type: "STRING" | "INT" | "SHORT" | "LONG" | "DOUBLE" | "BOOLEAN" | "LIST" | "CLASS" | "PASSWORD";
    group: string;
    doc: string;
    required: boolean;
    default: string | null;
    choices: string[];
    old_names: string[];
    family: boolean;
    support: "supported" | "no_effect" | "refused";
  }

  interface PluginSettings { class: string; has_tables: boolean; settings: Setting[] }

  interface Finding {
    severity: "error" | "warning";
    code: string;
    setting?: string;
    table?: string;
    message: string;
    cure: string;
    sql?: string;
  }

  interface SourceTable {
    id: string;
    database?: string;
    schema?: string;
    name: string;
    pattern: string;
    captured: boolean;
    columns: { name: string; type: string; nullable: boolean }[];
    key: string[];
    topic?: string;
    topic_exists?: boolean;
    sample?: { key: Json; value: Json };
  }

  interface Listing { findings: Finding[]; tables: SourceTable[] }
  interface Report extends Listing { unchecked: string[] }

  interface KafkaTest {
    findings: Finding[];
    brokers: { id: number; address: string; reached: boolean }[];
  }

  interface Table {
    name: string;
    topics: string[];
    reads: number;
    inserts: number;
    updates: number;
    deletes: number;
    truncates: number;
    last_change?: number;
    problem?: string;
  }

  interface Tables { since?: number; note?: string; tables: Table[] }

  interface Transactions {
    cursor: string;
    skipped: boolean;
    sources: string[];
    source: string;
    unavailable?: Advice;
    transactions: Transaction[];
  }

  interface Transaction {
    id: string;
    position: string;
    time: string;
    snapshot: boolean;
    change_count: number;
    error?: string;
    changes: Change[];
  }

  interface Change {
    table: string;
    op: "r" | "c" | "u" | "d" | "t" | "m";
    topic: string;
    partition: number;
    offset: string;
    key: Value[] | null;
    before: Value[] | null;
    after: Value[] | null;
  }

  interface Value {
    name: string;
    type: "number" | "string" | "boolean" | "null" | "json" | "bytes";
    text: string;
    meaning?: string;
    cut?: boolean;
  }

  interface Ddl { topic?: string; more: boolean; unavailable?: Advice; events: DdlEvent[] }

  interface DdlEvent {
    time: string;
    type: "create" | "alter" | "drop" | "rename" | "truncate" | "other";
    table: string;
    snapshot: boolean;
    changes: string[];
    statements: string[];
  }

  interface Remains {
    topics: string[];
    items: { name: string; where: "database" | "kafka"; note: string; grows: boolean; purged: boolean }[];
    note?: string;
  }

  interface Purged { removed: string[]; kept: { name: string; reason: string }[] }

  interface Reload {
    id: string;
    table: string;
    blocking: boolean;
    state: "QUEUED" | "RUNNING" | "PAUSED" | "COMPLETED" | "STOPPED" | "FAILED";
    rows: number;
    estimated_rows?: number;
    waiting?: string;
    error?: string;
  }

  type Verdict = "equal" | "different" | "undecided" | "unjudged";
  type Difference = "missing" | "extra" | "different" | "shared" | "placeholder" | "default" | "undecided";

  interface Verification {
    id: string;
    state: "running" | "done" | "cancelled" | "failed";
    verdict?: Verdict;
    error?: string;
    repair: boolean;
    started: string;
    progress?: { topics: number; step: string; rows: number; records: number };
    topics: Comparison[];
  }

  interface Comparison {
    topic: string;
    tables: string[];
    verdict: Verdict;
    reason?: string;
    rows: number;
    counts: Record<Difference | "repaired", number>;
    findings: { kind: Difference; key: Json; columns?: string[]; reason?: string; repaired?: boolean }[];
    notes: string[];
  }

  interface Offsets { offsets: { partition: JsonObject; offset: JsonObject }[] }
}
