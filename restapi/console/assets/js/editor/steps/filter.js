// @ts-check
import { h, newId, valueOf } from "../../lib/dom.js";
import { checkbox } from "../../ui/controls.js";
import { List } from "../../ui/list.js";
import { card, hint, prose } from "../../ui/parts.js";
import { plainText } from "../field.js";
import { findingsSlot } from "../findings.js";
import { split } from "../patterns.js";
import { isFilter, ownRule, ruleKey, ruleOf, rulesByTable, setForTable } from "../ruleset.js";
import { unlisted } from "./unlisted.js";

/** @import { Draft } from "../draft.js" */
/** @import { Editor } from "../steps.js" */

const operations = Object.entries({ c: "Inserts", u: "Updates", d: "Deletes", t: "Truncates" });
const skippedKey = "skipped.operations";
const truncateKey = "truncate.handling.mode";

/**
 * Gives the operations that all tables skip. For truncates, the old setting wins.
 * @param {Draft} draft
 */
function skippedByAll(draft) {
  const [list, mode] = [draft.effective(skippedKey), draft.get(truncateKey).trim().toLowerCase()];
  return mode ? changed(list, "t", mode !== "skip") : list;
}

/**
 * @param {string} list of operations that are skipped
 * @param {string} op
 * @param {boolean} wanted
 */
const changed = (list, op, wanted) => operations.map(([one]) => one).filter((one) => (one === op ? !wanted : split(list).includes(one))).join(",");

/**
 * @param {Editor} editor
 * @param {string} [focus]
 */
export async function filterStep(editor, focus) {
  const { draft, checks } = editor;
  const listing = await checks.listing();
  if (focus && ruleOf(focus) && !isFilter(draft, focus)) return editor.go("rules", focus).then(() => []);
  const tables = listing.tables.filter(({ captured }) => captured);
  const list = new List({
    noun: "tables",
    stacks: true,
    columns: [["Table"], ...operations.map(([, title]) => /** @type {[string, string]} */ ([title, "middle"])), ["Only rows where", "half"]],
    text: (/** @type {Api.SourceTable} */ table) => table.id,
    draw: (table) => row(draft, table),
    afterDraw: editor.refresh,
  });
  list.show(tables);
  const focused = focus && tables.find((table) => focus.startsWith(ruleKey(ownRule(draft, table), "")));
  if (focused) list.search(focused.id);

  const everywhere = operations.map(([op, title]) => checkbox(title, !split(skippedByAll(draft)).includes(op), (wanted) => {
    draft.set(skippedKey, changed(draft.effective(skippedKey), op, wanted) || "none");
    if (op === "t") draft.set(truncateKey, "");
    list.draw();
  }));
  return [
    card("All tables", h("div", { class: "row loose", role: "group", "aria-label": "Operations of all tables" }, everywhere), findingsSlot(skippedKey)),
    unlisted(editor, listing) ?? card("Each table", list.element,
      hint(prose('A condition names the table\'s columns, as in `state == "open" && total > 100`, or `country in ["DE", "FR"]`. A row that enters it gives an insert, and one that leaves it a delete.'))),
  ];
}

/**
 * @param {Draft} draft
 * @param {Api.SourceTable} table
 */
function row(draft, table) {
  const rule = ownRule(draft, table);
  const [skipKey, whereKey, findingsId] = [ruleKey(rule, "skip"), ruleKey(rule, "where"), newId()];
  const others = rulesByTable(draft)(table).filter((other) => other !== rule);
  const barred = [skippedByAll(draft), ...others.map((other) => draft.get(ruleKey(other, "skip")))].flatMap(split);
  const skipped = () => draft.get(ruleKey(ownRule(draft, table), "skip"));
  const conditions = others.filter((other) => draft.get(ruleKey(other, "where")));
  return h("tr", { "data-key": table.id },
    h("th", { scope: "row", class: "name" }, table.id),
    operations.map(([op, title]) => h("td", { class: "middle" },
      checkbox(null, ![...barred, ...split(skipped())].includes(op), (wanted) => setForTable(draft, table, "skip", changed(skipped(), op, wanted)),
        { label: `${title} of ${table.id}`, disabled: barred.includes(op) }))),
    h("td", {},
      h("input", {
        ...plainText, type: "text", class: "mono", name: whereKey, value: draft.get(whereKey), placeholder: "All rows",
        title: `Columns: ${table.columns.map(({ name }) => name).join(", ")}`, "aria-label": `Condition for ${table.id}`, "aria-describedby": findingsId,
        oninput: (e) => setForTable(draft, table, "where", valueOf(e)),
      }),
      conditions.map((other) => hint(`And by rule ${other}: `, h("code", {}, draft.get(ruleKey(other, "where"))))),
      findingsSlot(whereKey, findingsId),
      findingsSlot(skipKey)));
}
