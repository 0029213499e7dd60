// @ts-check
import { h, patch } from "../lib/dom.js";
import { compact, duration, number } from "../lib/format.js";
import { healthOf, snapshotsOf, tones, troublesOf } from "../lib/health.js";
import { lagOf } from "../lib/monitor.js";
import { connectorLink } from "../lib/routes.js";
import { sourceOf } from "../lib/sources.js";
import { List } from "../ui/list.js";
import { mark } from "../ui/parts.js";
import { sparkline } from "../ui/plot.js";
import { healthBadge, snapshotView } from "../ui/status.js";

/** @import { Monitor } from "../lib/monitor.js" */

const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Only trouble moves a connector up, so that rows stay where they are while states change.
 * @param {Api.Connector} connector
 */
const urgency = (connector) => ["Waiting", "Failed"].indexOf(healthOf(connector));

/** @param {Monitor} monitor */
export function connectorList(monitor) {
  let only = "";
  const filters = h("div", { class: "row chips", role: "group", "aria-label": "Show only" });
  const list = new List({
    noun: "connectors",
    stacks: true,
    columns: [["Connector"], ["State", "third"], ["Records/s", "end"], ["Lag", "end"], ["Worker", "wide-only"]],
    text: (/** @type {Api.Connector} */ connector) => `${connector.name} ${sourceOf(connector.class).name}`,
    draw: (connector) => row(monitor, connector),
    tools: filters,
  });

  function draw() {
    const all = (monitor.overview?.connectors ?? []).toSorted((a, b) => urgency(b) - urgency(a) || byName(a.name, b.name));
    /** @type {Map<string, Api.Connector[]>} */
    const groups = new Map([["", all], ...Map.groupBy(all, healthOf)]);
    patch(filters, ["", ...Object.keys(tones)].filter((health) => groups.has(health) || health === only).map((health) => {
      const onclick = () => {
        only = health;
        draw();
      };
      return h("button", { type: "button", "data-key": health, "aria-pressed": String(health === only), onclick }, `${health || "All"} ${number(groups.get(health)?.length ?? 0)}`);
    }));
    list.show(groups.get(only) ?? []);
  }
  return { element: list.element, draw };
}

/**
 * @param {Monitor} monitor
 * @param {Api.Connector} connector
 */
function row(monitor, connector) {
  const { name, tasks } = connector;
  const source = sourceOf(connector.class);
  const samples = monitor.samplesOf(name);
  const rate = tasks.some(({ progress }) => progress) ? samples.at(-1)?.rate : undefined;
  const cause = troublesOf(connector)[0]?.cause;
  return h("tr", { "data-key": name },
    h("th", { scope: "row" }, h("div", { class: "titled" }, mark(source), h("div", {}, h("a", { class: "name", href: connectorLink(name) }, name), h("div", { class: "hint" }, source.name)))),
    h("td", {}, healthBadge(connector), snapshotsOf(connector).map(snapshotView), cause && h("div", { class: "hint clamp", title: cause }, cause)),
    h("td", { class: "end" }, rate === undefined ? "–" : h("div", { class: "figure" }, sparkline(samples), h("span", {}, compact(rate)))),
    h("td", { class: "end" }, rate === undefined ? "–" : duration(lagOf(connector))),
    h("td", { class: "wide-only" }, h("code", { class: "hint" }, [...new Set(tasks.map((task) => task.worker_id))].join(", ") || connector.worker_id)));
}
