// @ts-check
import { fill, h } from "../../lib/dom.js";
import { button } from "../../ui/controls.js";
import { hint } from "../../ui/parts.js";
import { field, plainText } from "../field.js";
import { appliesTo, isFilter, isOwnRule, optionsOf, ruleKey, soleTable } from "../ruleset.js";

/** @import { Editor } from "../steps.js" */

/** @typedef {Record<string, {label: string, hint?: string}>} Options */

/** @type {Options} */
const main = {
  "rename.table": { label: "Rename the table", hint: "The topic's name follows. `$1` is a group of the pattern." },
  "rename.schema": { label: "Rename the schema", hint: "On MySQL, that is the database." },
  topic: { label: "Topic", hint: "Its whole name. Several tables can share one." },
  key: { label: "Key columns", hint: "With commas between them. They must tell the rows apart." },
};

/** @type {Options} */
const further = {
  tables: { label: "Tables", hint: "Regular expressions, with commas between them." },
  "key.tag": { label: "Add the table's name to the key as" },
  "columns.include": { label: "Only these columns" },
  "columns.exclude": { label: "Without these columns", hint: "Regular expressions. A key keeps its columns." },
};

/** The own rule of a table has these in the Data filter. @type {Options} */
const forSeveral = { where: { label: "Only rows where" }, skip: { label: "Skip operations" }, exclude: { label: "Leave the tables out" } };

/**
 * @param {Editor} editor
 * @param {string} rule
 * @param {Api.SourceTable[]} tables
 * @param {boolean} open
 */
export function ruleCard(editor, rule, tables, open) {
  const { draft, checks } = editor;
  const table = soleTable(draft, rule);
  const matched = tables.filter(appliesTo(draft, rule));
  const columns = [...new Set(matched.flatMap((one) => one.columns.map(({ name }) => name)))];
  const own = () => optionsOf(draft, rule).filter((option) => !isFilter(draft, ruleKey(rule, option)));

  /** @param {Options} options */
  const fields = (options) => Object.entries(options).map(([option, words]) =>
    field(draft, ruleKey(rule, option), { ...words, placeholder: option === "key" && table ? matched[0]?.key.join(",") : undefined }));

  function remove() {
    for (const option of own()) draft.set(ruleKey(rule, option), "");
    if (optionsOf(draft, rule).length === 0) draft.set(ruleKey(rule, "tables"), "");
    element.remove();
  }

  const more = { ...further, ...(!isOwnRule(draft, rule) && forSeveral) };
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
        h("div", { class: "fields" }, fields(more), rest.map((option) => field(draft, ruleKey(rule, option))))),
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
