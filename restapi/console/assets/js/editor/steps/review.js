// @ts-check
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { jsonBlock } from "../../ui/code.js";
import { button } from "../../ui/controls.js";
import { List } from "../../ui/list.js";
import { badge, card, hint, notice } from "../../ui/parts.js";
import { isError } from "../checks.js";
import { field } from "../field.js";
import { findingList } from "../findings.js";
import { hasField, placeOfSetting } from "../places.js";
import { saveAnyway } from "../save.js";

/** @import { Editor } from "../steps.js" */

const subjects = new Map([["database", "the source"], ["kafka", "Kafka"], ["topics", "the topics"]]);

/** @param {Editor} editor */
export async function reviewStep(editor) {
  const report = editor.checks.report ?? (await editor.checks.validate());
  editor.checks.show(report.findings);
  const groups = [...Map.groupBy(report.findings, (finding) => (hasField(editor.draft, finding) ? `setting ${finding.setting}` : finding.code)).values()];
  const errors = groups.filter((group) => group.some(isError));
  const warnings = groups.filter((group) => !group.some(isError));
  /** @param {Api.Finding[][]} some */
  const draw = (some) => h("div", { class: "problems" }, some.map((group) => problem(editor, group)));
  return [
    h("div", { role: "status" }, verdict(editor, report)),
    errors.length > 0 && card("Errors", draw(errors)),
    report.tables.length > 0 && card("What will be published", tableList(report)),
    warnings.length > 0 && card("Warnings", draw(warnings)),
  ];
}

/**
 * @param {Editor} editor
 * @param {Api.Report} report
 */
function verdict(editor, { findings, tables, unchecked }) {
  const errors = findings.filter(isError).length;
  const warnings = findings.length - errors;
  const skipped = unchecked.length > 0 && ` Not checked: ${unchecked.map((part) => subjects.get(part) ?? part).join(", ")}.`;
  if (errors > 0) {
    return notice("error", h("div", { class: "spread" },
      h("p", {}, h("strong", {}, `${count(errors, "error")} to fix.`), " Then validate again.", skipped),
      button("Save anyway…", () => saveAnyway(editor), { look: "link" })));
  }
  return notice("ok", h("strong", {}, "Ready."), tables.length > 0 && ` ${count(tables.length, "table")} will be published.`,
    warnings > 0 && ` See ${count(warnings, "warning")} below.`, skipped);
}

/**
 * Shows findings with the field that cures them, if there is one.
 * @param {Editor} editor
 * @param {Api.Finding[]} group all of one setting, or of one kind
 */
function problem({ draft, go, titleOf }, group) {
  const [first] = group;
  if (!first?.setting || !hasField(draft, first)) {
    const table = group.length === 1 && draft.source.hasTables ? first?.table : undefined;
    return h("div", { class: "stack tight" }, findingList(group), table && h("div", {}, button(`Show ${table} in Tables`, () => go("tables", table), { look: "link" })));
  }
  const key = draft.definitions.canonical(first.setting);
  const place = placeOfSetting(draft, key);
  return field(draft, key, {
    hint: "",
    disabled: key === "connector.class" || (key === "name" && draft.storedName !== undefined),
    beside: button(`Show in ${titleOf(place)}`, () => go(place, key), { look: "link" }),
  });
}

/** @param {Api.Report} report */
function tableList({ tables, findings }) {
  const opened = new Set(findings.some(isError) ? [] : tables.slice(0, 1).map(({ id }) => id));
  const byTable = Map.groupBy(findings, ({ table }) => table);
  const list = new List({
    noun: "tables",
    stacks: true,
    columns: [["Table"], ["Topic"], ["Key"], ["Sample", "end unseen"]],
    text: (/** @type {Api.SourceTable} */ table) => `${table.id} ${table.topic ?? ""}`,
    draw: (table) => {
      const found = byTable.get(table.id) ?? [];
      const isOpen = opened.has(table.id);
      const onclick = () => {
        if (!opened.delete(table.id)) opened.add(table.id);
        list.draw();
      };
      return [
        h("tr", { "data-key": table.id },
          h("th", { scope: "row" }, h("span", { class: "name" }, table.id), " ", found.length > 0 && badge(found.some(isError) ? "error" : "warning", count(found.length, "finding"))),
          h("td", {}, table.topic ? h("code", {}, table.topic) : "–", " ", table.topic_exists === false && badge("neutral", "New")),
          h("td", {}, table.key.length ? h("code", {}, table.key.join(", ")) : h("span", { class: "hint" }, "None")),
          h("td", { class: "end" }, h("button", { type: "button", class: "quiet fold", "aria-expanded": String(isOpen), "aria-label": `Sample event of ${table.id}`, onclick }, "Sample event"))),
        isOpen && h("tr", { class: "detail", "data-key": `sample of ${table.id}` }, h("td", { colspan: 4 }, h("div", { class: "stack" }, sample(table), findingList(found)))),
      ];
    },
  });
  list.show(tables);
  return list.element;
}

/** @param {Api.SourceTable} table */
function sample({ sample }) {
  if (!sample) return hint("There is no sample: the table has an error, a transform drops its events, or the worker shows no row data.");
  return [
    hint("An insert with made-up values, as JSON without schemas."),
    h("div", { class: "sample" },
      h("div", {}, h("h4", {}, "Key"), jsonBlock(sample.key, "the key")),
      h("div", {}, h("h4", {}, "Value"), jsonBlock(sample.value, "the value"))),
  ];
}
