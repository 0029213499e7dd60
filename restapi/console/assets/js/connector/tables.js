// @ts-check
import { h, patch } from "../lib/dom.js";
import { capital, count, moment, number } from "../lib/format.js";
import { snapshotsOf } from "../lib/health.js";
import { hasStatus } from "../lib/http.js";
import { button } from "../ui/controls.js";
import { List } from "../ui/list.js";
import { card, hint, notice, progress } from "../ui/parts.js";
import { follow } from "./follow.js";
import { askReload, reloadsView } from "./reloads.js";
import { startVerification } from "./verify.js";

/** @import { Subject } from "./page.js" */

/**
 * A task that does not stream has no reloads or snapshot to tell of.
 * @param {unknown} error
 */
function unlessIdle(error) {
  if (!hasStatus(error, 400, 404, 409)) throw error;
}

/** @param {Subject} subject */
export function tablesTab(subject) {
  const { name, api, monitor, signal } = subject;
  /** @type {Map<string, Api.SnapshotTable>} */
  let reading = new Map();
  const [reloads, since, note] = [h("div"), h("span", { class: "hint" }), h("div")];
  const list = new List({
    noun: "tables",
    stacks: true,
    columns: [["Table and topic"], ["Read", "end"], ["Inserts", "end"], ["Updates", "end"], ["Deletes", "end"], ["Last change", "end wide-only"], ["Actions", "end unseen"]],
    text: (/** @type {Api.Table} */ table) => `${table.name} ${table.topics.join(" ")}`,
    draw: (table) => row(subject, table, reading.get(table.name), () => refresh()),
    tools: since,
  });

  const { status, refresh } = follow(signal, 2000, async () => {
    const connector = monitor.connector(name);
    const isReading = connector !== undefined && snapshotsOf(connector).length > 0;
    const mayReload = !isReading && connector?.tasks.some(({ state }) => state === "RUNNING" || state === "PAUSED");
    const [tables, snapshots, reloading] = await Promise.all([
      api.tables(),
      isReading ? api.snapshots().catch(unlessIdle) : undefined,
      mayReload ? api.reloads().catch(unlessIdle) : undefined,
    ]);
    reading = new Map(snapshots?.snapshots.filter(({ state }) => state === "running").flatMap((snapshot) => snapshot.tables).map((table) => [table.name, table]));
    list.show(tables.tables);
    patch(since, count(tables.tables.length, "table"), tables.since !== undefined && `, counted since ${moment(tables.since)}`);
    patch(note, tables.note && notice("info", tables.note));
    patch(reloads, reloadsView(subject, reloading?.reloads ?? [], refresh));
  });
  return [status, reloads, card(null, note, list.element)];
}

/**
 * @param {Subject} subject
 * @param {Api.Table} table
 * @param {Api.SnapshotTable | undefined} reading
 * @param {() => void} refresh
 */
function row(subject, table, reading, refresh) {
  const { name, topics, problem, truncates, last_change } = table;
  return h("tr", { "data-key": name },
    h("th", { scope: "row" },
      h("div", { class: "name" }, name),
      h("div", { class: "hint" }, topics.length ? h("code", {}, topics.join(", ")) : "No event yet", truncates > 0 && ` · ${count(truncates, "truncate")}`),
      reading && readingView(reading),
      problem && notice("warning", problem)),
    [table.reads, table.inserts, table.updates, table.deletes].map((n) => h("td", { class: n ? "end" : "end hint" }, number(n))),
    h("td", { class: "end wide-only hint" }, last_change ? moment(last_change) : "–"),
    h("td", { class: "end" },
      button("Reload", () => askReload(subject, name).then(refresh), { look: "quiet", label: `Reload ${name}` }),
      button("Verify", () => startVerification(subject, { tables: [name] }), { look: "quiet", label: `Verify ${name}` })));
}

/** @param {Api.SnapshotTable} table */
function readingView({ name, state, rows, estimated_rows }) {
  const ratio = state === "waiting" ? 0 : state !== "reading" ? 1 : estimated_rows ? Math.min(1, rows / estimated_rows) : undefined;
  return h("div", { class: "bar" }, progress(`Snapshot of ${name}`, ratio), hint(state === "kept" ? "Done in an earlier run" : capital(state)));
}
