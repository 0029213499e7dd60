// @ts-check
import { h, patch } from "../lib/dom.js";
import { capital, count, moment, number } from "../lib/format.js";
import { hasStatus } from "../lib/http.js";
import { connectorLink } from "../lib/routes.js";
import { button } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { card, empty, hint, notice, progress } from "../ui/parts.js";
import { comparisonList, repairable } from "./comparisons.js";
import { follow } from "./follow.js";

/** @import { Subject } from "./page.js" */

/**
 * Starts a job, and shows it.
 * @param {Subject} subject
 * @param {{tables?: string[], repair?: boolean}} request
 */
export async function startVerification({ name, api }, request) {
  await api.verify(request);
  location.hash = connectorLink(name, "verify");
}

/** @param {Subject} subject */
export function verifyTab(subject) {
  const head = h("div", { class: "stack" });
  const list = comparisonList();
  list.element.hidden = true;
  const { status, refresh } = follow(subject.signal, 1000, async () => {
    const job = await subject.api.verification().catch((error) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
    patch(head, job ? jobView(subject, job, refresh) : empty("Is each topic equal to its table?",
      hint("Verifying compares them row by row, while writes go on. It reads each table and topic once, and changes nothing."), starter(subject, refresh, "primary")));
    list.element.hidden = !job?.topics.length;
    list.show((job?.topics ?? []).toSorted((a, b) => Number(a.verdict === "equal") - Number(b.verdict === "equal")));
  });
  return card(null, status, head, list.element);
}

/** @type {(subject: Subject, refresh: () => void, look?: string) => HTMLElement} */
const starter = (subject, refresh, look) => button("Verify all tables", () => startVerification(subject, {}).then(refresh), { icon: "check", look });

/**
 * @param {Subject} subject
 * @param {Api.Verification} job
 * @param {() => void} refresh
 */
function jobView(subject, job, refresh) {
  const isRunning = job.state === "running";
  const broken = job.topics.filter((topic) => repairable(topic) > 0);
  const keys = broken.reduce((sum, topic) => sum + repairable(topic), 0);
  const repair = () => dialog(`Repair ${count(keys, "key")}?`, [
    h("p", {}, "Rows that are missing or differ are published again. Each key that no row has gets a delete and a tombstone, so consumers will delete it."),
    h("p", {}, "The database is not changed, and the records that the topics have stay in Kafka."),
  ], { verb: "Repair", danger: true, action: () => startVerification(subject, { tables: broken.flatMap(({ tables }) => tables), repair: true }).then(refresh) });
  return [
    h("div", { class: "spread" },
      h("div", {}, h("h2", {}, job.repair ? "Repair" : "Verification"), hint(`Started ${moment(job.started)}`)),
      h("div", { class: "row" },
        isRunning ? button("Cancel", () => subject.api.cancelVerification().then(refresh)) : starter(subject, refresh),
        !isRunning && keys > 0 && button("Repair", repair, { look: "primary" }))),
    h("div", { role: "status" }, outcome(job)),
  ];
}

/** @param {Api.Verification} job */
function outcome({ state, verdict, error, progress: now, topics }) {
  if (state === "running") {
    const words = now && `${capital(now.step)} · ${number(topics.length)} of ${count(now.topics, "topic")} · ${count(now.rows, "row")} · ${count(now.records, "record")}`;
    return h("div", { class: "bar" }, progress("Verification", now && topics.length ? topics.length / now.topics : undefined), hint(words));
  }
  if (state === "failed") return notice("error", error);
  if (state === "cancelled") return notice("info", "Cancelled.");
  const repaired = topics.reduce((sum, { counts }) => sum + counts.repaired, 0);
  const different = topics.filter((topic) => topic.verdict === "different").length;
  if (verdict === "equal") return notice("ok", h("strong", {}, "Equal."), ` Compared ${count(topics.reduce((sum, { rows }) => sum + rows, 0), "row")}`, repaired > 0 && `, and repaired ${count(repaired, "key")}`, ".");
  if (verdict === "different") return notice("error", h("strong", {}, "Different."), ` ${number(different)} of ${count(topics.length, "topic")} ${different === 1 ? "does" : "do"} not match the database.`);
  return notice("warning", h("strong", {}, "Undecided."), " Nothing was found to differ, but not all could be judged.");
}
