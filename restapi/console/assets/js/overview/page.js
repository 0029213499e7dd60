// @ts-check
import { h, patch } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { troublesOf } from "../lib/health.js";
import { connectorLink, newLink } from "../lib/routes.js";
import { icon } from "../ui/icons.js";
import { badge, card, empty, hint } from "../ui/parts.js";
import { plots } from "../ui/plot.js";
import { troubleView } from "../ui/status.js";
import { connectorList } from "./connectors.js";

/** @import { Monitor } from "../lib/monitor.js" */

const mostTroubles = 3;

/**
 * @param {Monitor} monitor
 * @param {AbortSignal} signal
 * @returns {Promise<import("../main.js").Page>}
 */
export async function overviewPage(monitor, signal) {
  await monitor.refresh();
  /** @param {string} text */
  const start = (text) => h("a", { class: "button primary", href: newLink }, icon("add"), text);
  const list = connectorList(monitor);
  const [summary, troubles, figures, workers] = [hint(), h("div", { class: "stack" }), h("div", { class: "plots" }), h("div")];
  const connectors = card("Connectors", list.element);
  const welcome = card(null, empty("No connectors yet",
    hint("A connector streams each change of a database to Kafka. You need the database's address and a login."), start("Create your first connector")));

  monitor.watch(signal, () => {
    const { overview } = monitor;
    const all = overview?.connectors ?? [];
    welcome.hidden = !overview || all.length > 0;
    connectors.hidden = figures.hidden = all.length === 0;
    if (!overview) return;
    patch(summary, `${count(all.length, "connector")} on ${count(overview.workers.length, "worker")}, in group ${overview.group}`);
    patch(troubles, troubleList(all));
    patch(figures, plots(monitor.total, "Highest lag"));
    patch(workers, card("Workers", workerTable(overview)));
    list.draw();
  });
  const header = h("header", { class: "spread" }, h("div", {}, h("h1", {}, "Overview"), summary), start("New connector"));
  return { title: "Overview", element: h("div", { class: "stack" }, header, troubles, welcome, figures, connectors, workers) };
}

/** @param {Api.Connector[]} connectors */
function troubleList(connectors) {
  const all = connectors.flatMap((connector) => troublesOf(connector).map((trouble) => ({ connector, trouble })))
    .sort((a, b) => a.trouble.kind.localeCompare(b.trouble.kind));
  return [
    all.slice(0, mostTroubles).map(({ connector, trouble }) => troubleView(connector, trouble, h("a", { href: connectorLink(connector.name) }, connector.name))),
    all.length > mostTroubles && hint(`And ${number(all.length - mostTroubles)} more, which come first in the list below.`),
  ];
}

/** @param {Api.Overview} overview */
function workerTable({ workers, worker }) {
  return h("div", { class: "scroll" }, h("table", { "aria-label": "workers" },
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Worker"), h("th", { scope: "col", class: "end" }, "Connectors"), h("th", { scope: "col", class: "end" }, "Tasks"))),
    h("tbody", {}, workers.map(({ id, leader, connectors, tasks, error }) => h("tr", { "data-key": id },
      h("th", { scope: "row" },
        h("div", { class: "row" }, h("code", {}, id), leader && badge("info", "Leader"), id === worker && workers.length > 1 && badge("neutral", "This one"), error && badge("error", "No answer")),
        error && hint(error)),
      h("td", { class: "end" }, number(connectors)),
      h("td", { class: "end" }, number(tasks)))))));
}
