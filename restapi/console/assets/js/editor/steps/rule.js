// @ts-check
import { fill, h } from "../../lib/dom.js";
import { button } from "../../ui/controls.js";
import { hint } from "../../ui/parts.js";
import { field, plainText } from "../field.js";
import { isFilter, optionsOf, ruleKey, rulesByTable, soleTable } from "../ruleset.js";

/** @import { Editor } from "../steps.js" */

const main = { "rename.table": "Rename the table", "rename.schema": "Rename the schema", topic: "Topic", key: "Key columns" };
const further = { "key.tag": "Add the table's name to the key as", "columns.include": "Only these columns", "columns.exclude": "Without these columns" };
const forSeveral = { where: "Only rows where", skip: "Skip operations", exclude: "Leave the tables out" };

/**
 * @param {Editor} editor
 * @param {string} rule
 * @param {Api.SourceTable[]} tables
 * @param {boolean} open
 */
export function ruleCard(editor, rule, tables, open) {
  const { draft, checks } = editor;
  const table = soleTable(draft, rule);
  const rulesOf = rulesByTable(draft);
  const matched = tables.filter((one) => rulesOf(one).includes(rule));
  const columns = [...new Set(matched.flatMap((one) => one.columns.map(({ name }) => name)))];
  const own = () => optionsOf(draft, rule).filter((option) => !isFilter(draft, ruleKey(rule, option)));

  /** @param {Record<string, string>} labels */
  const fields = (labels) => Object.entries(labels).map(([option, label]) =>
    field(draft, ruleKey(rule, option), { label, placeholder: option === "key" && table ? matched[0]?.key.join(",") : undefined }));

  function remove() {
    for (const option of own()) draft.set(ruleKey(rule, option), "");
    if (optionsOf(draft, rule).length === 0) draft.set(ruleKey(rule, "tables"), "");
    element.remove();
  }

  const more = { ...further, ...(!table && forSeveral) };
  const rest = own().filter((option) => !Object.hasOwn({ ...main, ...more }, option) && !/^(rename\.column|derive)\./.test(option));
  const hasFinding = checks.findings.some(({ setting }) => setting?.startsWith(ruleKey(rule, "")));
  const element = h("details", { class: "card rule", open: open || hasFinding },
    h("summary", {}, h("span", { class: "name" }, table ?? draft.get(ruleKey(rule, "tables"))), " ", h("span", { class: "hint" }, `rule ${rule}`)),
    h("div", { class: "stack" },
      h("div", { class: "fields" }, fields(main)),
      family(editor, ruleKey(rule, "rename.column."), { add: "Rename a column", label: (column) => `Rename ${column} to`, choices: columns }),
      family(editor, ruleKey(rule, "derive."), { add: "Add a derived column", label: (column) => `Derive ${column} as` }),
      h("details", { open: !table || rest.length > 0 || own().some((option) => Object.hasOwn(more, option)) || hasFinding },
        h("summary", {}, "More"),
        h("div", { class: "fields" }, fields({ tables: "Tables", ...more }), rest.map((option) => field(draft, ruleKey(rule, option))))),
      h("div", { class: "spread" },
        hint(matched.length ? `Applies to ${matched.slice(0, 5).map(({ id }) => id).join(", ")}${matched.length > 5 ? ` and ${matched.length - 5} more` : ""}` : "Matches no chosen table"),
        button("Remove rule", remove, { icon: "trash", look: "quiet danger" }))));
  return element;
}

/**
 * Edits the settings of a rule that end in a column's name.
 * @param {Editor} editor
 * @param {string} prefix
 * @param {{add: string, label: (column: string) => string, choices?: string[]}} words
 */
function family({ draft, refresh }, prefix, { add, label, choices }) {
  const columns = new Set(draft.keys().filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length)));
  const shown = h("div", { class: "fields" });
  const draw = () => fill(shown, [...columns].map((column) => field(draft, prefix + column, { label: label(column), hint: choices ? "" : undefined })));
  const name = choices?.length
    ? h("select", { "aria-label": "Column to rename" }, choices.map((column) => h("option", { value: column }, column)))
    : h("input", { ...plainText, type: "text", "aria-label": choices ? "Column to rename" : "Name of the derived column", placeholder: "Column's name" });
  draw();
  return h("div", { class: "stack tight" }, shown, h("div", { class: "row adder" }, name, button(add, () => {
    const column = choices?.length ? name.value : name.value.trim();
    if (!column) throw new Error("Give the column's name first");
    columns.add(column);
    draw();
    refresh();
    shown.querySelectorAll("input")[[...columns].indexOf(column)]?.focus();
  }, { icon: "add" })));
}
