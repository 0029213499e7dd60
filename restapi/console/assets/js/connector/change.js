// @ts-check
import { h } from "../lib/dom.js";
import { badge, hint, prose } from "../ui/parts.js";

/** @type {Record<Api.Change["op"], [import("../ui/parts.js").Tone, string]>} */
const operations = { r: ["neutral", "Read"], c: ["ok", "Insert"], u: ["info", "Update"], d: ["error", "Delete"], t: ["warning", "Truncate"], m: ["neutral", "Message"] };

/** @param {Api.Change} change */
export const operationBadge = ({ op }) => badge(...operations[op]);

/** @param {Api.Change} change */
export const keyText = ({ key }) => (key ?? []).map(({ name, text, meaning }) => [name, meaning ?? text].filter(Boolean).join("=")).join(", ");

/** @param {Api.Value} [value] */
function valueView(value) {
  if (!value) return undefined;
  if (value.type === "null") return h("span", { class: "absent" }, "NULL");
  if (value.text === "") return h("span", { class: "absent" }, "empty");
  return [
    h("span", { class: "value" }, value.meaning ?? value.text),
    value.cut && h("span", { class: "absent" }, "… cut here"),
    value.meaning && h("span", { class: "raw hint", title: "As the event has it" }, value.text),
  ];
}

/**
 * Shows a row before and after, side by side.
 * @param {Api.Change} change
 */
export function changeView(change) {
  const [before, after] = [change.before, change.after].map((row) => new Map(row?.map((value) => [value.name, value])));
  const names = [...new Set([...(change.after ?? []), ...(change.before ?? [])].map(({ name }) => name))];
  const keys = new Set(change.key?.map(({ name }) => name));
  const rows = names.map((name) => {
    const [old, now] = [before?.get(name), after?.get(name)];
    const differs = old?.text !== now?.text || old?.type !== now?.type;
    return h("tr", {},
      h("th", { scope: "row" }, name || "Value", keys.has(name) && [" ", badge("neutral", "Key")]),
      h("td", { class: old && differs && "old" }, valueView(old)),
      h("td", { class: now && differs && (change.op === "c" || change.before !== null) && "new" }, valueView(now)));
  });
  const place = change.topic ? [h("code", {}, change.topic), `, partition ${change.partition}, offset ${change.offset}`] : "A transform has dropped its record.";
  return [
    h("div", {}, h("div", { class: "row" }, operationBadge(change), h("h3", { class: "name" }, change.table)), hint(place)),
    rows.length > 0 && h("table", { class: "diff", "aria-label": "Before and after" },
      h("thead", {}, h("tr", {}, ["Column", "Before", "After"].map((title) => h("th", { scope: "col" }, title)))),
      h("tbody", {}, rows)),
    change.op === "u" && !change.before && hint(prose("This event has no old row. PostgreSQL logs it only for a table with `REPLICA IDENTITY FULL`.")),
  ];
}
