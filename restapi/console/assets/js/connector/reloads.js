// @ts-check
import { h, newId } from "../lib/dom.js";
import { capital, count, number } from "../lib/format.js";
import { button, checkbox } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { badge, card, hint, progress } from "../ui/parts.js";

/** @import { Subject } from "./page.js" */

/** @type {Record<Api.Reload["state"], import("../ui/parts.js").Tone>} */
const tones = { QUEUED: "neutral", RUNNING: "info", PAUSED: "neutral", COMPLETED: "ok", STOPPED: "neutral", FAILED: "error" };

const [mostOpen, mostEnded] = [10, 3];

/** @param {Api.Reload} reload */
const isOpen = ({ state }) => state === "QUEUED" || state === "RUNNING" || state === "PAUSED";

/**
 * @param {Subject} subject
 * @param {string} table
 */
export function askReload({ api }, table) {
  let blocking = false;
  const where = h("input", { id: newId(), type: "text", class: "mono", autocomplete: "off", spellcheck: "false", placeholder: "All rows" });
  return dialog(`Reload ${table}?`, [
    h("p", {}, "Each row is published again, while changes go on streaming. All that the topic has stays in Kafka, also keys that the table no longer has. Verify finds and repairs those."),
    h("div", { class: "field" }, h("label", { for: where.id }, "Only rows where"), where, hint("Optional. A condition in the database's SQL.")),
    h("div", { class: "switch" }, checkbox("Hold the stream meanwhile", false, (on) => (blocking = on)), hint("A table with no key needs this.")),
  ], { verb: "Reload", action: () => api.reload({ tables: [table], where: where.value.trim(), blocking }) });
}

/**
 * @param {Subject} subject
 * @param {Api.Reload[]} reloads
 * @param {() => void} refresh
 */
export function reloadsView({ api }, reloads, refresh) {
  if (reloads.length === 0) return undefined;
  const open = reloads.filter(isOpen);
  const verb = open.some(({ state }) => state === "PAUSED") ? "resume" : "pause";
  /** @param {string} table */
  const stop = (table) => dialog(`Stop the reload of ${table}?`, h("p", {}, "The rows that it has published stay in Kafka. Another reload starts from the first row."),
    { verb: "Stop", danger: true, action: () => api.stopReload(table).then(refresh) });
  return card(null,
    h("div", { class: "spread" }, h("h2", {}, "Reloads"), open.length > 0 && button(`${capital(verb)} reloads`, () => api.orderReloads(verb).then(refresh))),
    h("ul", { class: "reloads" }, [...open.slice(0, mostOpen), ...reloads.filter((reload) => !isOpen(reload)).slice(-mostEnded).reverse()].map((reload) => {
      const { id, table, state, rows, estimated_rows, waiting, error } = reload;
      return h("li", { "data-key": `${id} ${table}` },
        h("div", { class: "row" },
          badge(tones[state], capital(state)), h("span", { class: "name" }, table), h("span", { class: "hint grow" }, count(rows, "row")),
          isOpen(reload) && button("Stop", () => stop(table), { look: "quiet", label: `Stop the reload of ${table}` })),
        state === "RUNNING" && progress(`Reload of ${table}`, estimated_rows ? Math.min(1, rows / estimated_rows) : undefined),
        hint(error ?? waiting));
    })),
    open.length > mostOpen && hint(`${number(open.length - mostOpen)} more are queued.`));
}
