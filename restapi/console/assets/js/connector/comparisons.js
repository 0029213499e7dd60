// @ts-check
// What a verification has found, topic by topic.
import { h } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { plain } from "../lib/json.js";
import { List } from "../ui/list.js";
import { badge, hint } from "../ui/parts.js";

/** @type {Record<Api.Verdict, import("../ui/parts.js").Tone>} */
const tones = { equal: "ok", different: "error", undecided: "warning", unjudged: "neutral" };

/** @type {Record<Api.Difference, string>} */
const meanings = {
  missing: "The table has the row, and the topic does not",
  extra: "The topic has the key, and the table does not",
  different: "The values differ",
  shared: "Rows with different values have this key",
  placeholder: "The topic has only a placeholder for a large value",
  default: "The topic has a column's default in place of NULL",
  undecided: "It could not be judged",
};

/**
 * Counts the keys that a repair would publish.
 * @param {Api.Comparison} comparison
 */
export const repairable = ({ counts }) => Math.max(0, counts.missing + counts.extra + counts.different + counts.placeholder + counts.default - counts.repaired);

export const comparisonList = () => new List({
  noun: "topics",
  stacks: true,
  columns: [["Table and topic"], ["Verdict"], ["Rows", "end"], ["Differences", "half"]],
  text: (/** @type {Api.Comparison} */ { topic, tables }) => `${topic} ${tables.join(" ")}`,
  draw: row,
});

/** @param {Api.Comparison} comparison */
function row({ topic, tables, verdict, reason, rows, counts, findings, notes }) {
  const summary = Object.entries(counts).filter(([, n]) => n > 0).map(([kind, n]) => `${number(n)} ${kind}`).join(", ");
  return h("tr", { class: "top-aligned", "data-key": topic },
    h("th", { scope: "row" }, h("div", { class: "name" }, tables.join(", ")), h("code", { class: "hint" }, topic)),
    h("td", {}, badge(tones[verdict], capital(verdict))),
    h("td", { class: "end" }, number(rows)),
    h("td", {},
      findings.length > 0 && h("details", { open: findings.length <= 5 }, h("summary", {}, summary), h("ul", { class: "keys" }, findings.map(findingView))),
      [reason, ...notes].filter(Boolean).map((note) => hint(note))));
}

/** @param {Api.Comparison["findings"][number]} finding */
function findingView({ kind, key, columns, reason, repaired }) {
  return h("li", {},
    key !== null && h("code", {}, plain(key)), " ", repaired && badge("ok", "Repaired"),
    hint(meanings[kind], columns?.length ? `: ${columns.join(", ")}` : "", reason && `. ${reason}`));
}
