// @ts-check
import { h, patch } from "../lib/dom.js";
import { capital, moment } from "../lib/format.js";
import { editLink } from "../lib/routes.js";
import { codeBlock } from "../ui/code.js";
import { List } from "../ui/list.js";
import { badge, card, empty, hint, notice } from "../ui/parts.js";
import { adviceView } from "../ui/status.js";
import { follow } from "./follow.js";

/** @type {Record<Api.DdlEvent["type"], import("../ui/parts.js").Tone>} */
const tones = { create: "ok", alter: "info", rename: "info", drop: "error", truncate: "warning", other: "neutral" };

/** @param {import("./page.js").Subject} subject */
export function ddlTab({ name, api, signal }) {
  const [blank, source] = [h("div"), h("span", { class: "hint" })];
  const list = new List({
    noun: "changes",
    stacks: true,
    columns: [["Time"], ["Table"], ["Change", "half"]],
    text: (/** @type {Api.DdlEvent} */ event) => [event.type, event.table, ...event.changes, ...event.statements].join(" "),
    draw: ({ time, type, table, snapshot, changes, statements }) => h("tr", { class: "top-aligned" },
      h("td", { class: "hint nowrap" }, moment(time)),
      h("td", {}, h("div", { class: "row" }, badge(tones[type], capital(type)), h("span", { class: "name" }, table), snapshot && badge("neutral", "Snapshot"))),
      h("td", {}, h("div", { class: "stack tight" }, changes.map((change) => h("p", {}, change)), statements.map((sql) => codeBlock(sql, "the statement"))))),
    tools: source,
  });
  list.element.hidden = true;
  const { status } = follow(signal, 4000, async () => {
    const { topic, more, unavailable, events } = await api.ddl();
    list.element.hidden = events.length === 0;
    list.show(events);
    patch(source, more ? "The newest in " : "From ", h("code", {}, topic));
    patch(blank, unavailable ? notice("info", adviceView(unavailable), h("p", {}, h("a", { href: editLink(name) }, "Edit settings")))
      : events.length === 0 && empty("No table has changed yet", hint("Tables that are created, altered, renamed, truncated or dropped show here.")));
  });
  return card(null, status, blank, list.element);
}
