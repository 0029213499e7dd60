// @ts-check
import { ConnectorApi } from "../lib/api.js";
import { fill, h, patch } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { snapshotsOf, troublesOf } from "../lib/health.js";
import { connectorLink, overviewLink } from "../lib/routes.js";
import { sourceOf } from "../lib/sources.js";
import { icon } from "../ui/icons.js";
import { card, hint, mark, notice } from "../ui/parts.js";
import { plots } from "../ui/plot.js";
import { healthBadge, snapshotView, troubleView } from "../ui/status.js";
import { actions } from "./actions.js";
import { ddlTab } from "./ddl.js";
import { liveTab } from "./live.js";
import { offsetsTab } from "./offsets.js";
import { settingsTab } from "./settings.js";
import { tablesTab } from "./tables.js";
import { topicsTab } from "./topics.js";
import { verifyTab } from "./verify.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Monitor } from "../lib/monitor.js" */

/**
 * What a tab is given.
 * @typedef {object} Subject
 * @property {string} name
 * @property {ConnectorApi} api
 * @property {Monitor} monitor
 * @property {AbortSignal} signal ends when the tab is left
 */

/** @typedef {{id: string, title: string, draw: (subject: Subject) => Child}} Tab */

/** @type {Tab[]} */
const ofAll = [{ id: "offsets", title: "Offsets", draw: offsetsTab }, { id: "settings", title: "Settings", draw: settingsTab }];

/** @type {[Tab, ...Tab[]]} */
const ofOthers = [{ id: "topics", title: "Topics", draw: topicsTab }, ...ofAll];

/** @type {[Tab, ...Tab[]]} */
const ofDatabases = [
  { id: "tables", title: "Tables", draw: tablesTab },
  { id: "live", title: "Live", draw: liveTab },
  { id: "ddl", title: "DDL history", draw: ddlTab },
  { id: "verify", title: "Verify", draw: verifyTab },
  ...ofAll,
];

/**
 * @param {Monitor} monitor
 * @param {string} name
 * @param {string | undefined} firstTab
 * @param {AbortSignal} signal
 * @returns {Promise<import("../main.js").Page>}
 */
export async function connectorPage(monitor, name, firstTab, signal) {
  const api = new ConnectorApi(name);
  const [config] = await Promise.all([api.config(), monitor.refresh()]);
  const source = sourceOf(config["connector.class"] ?? "");
  const tabs = source.hasTables ? ofDatabases : ofOthers;
  const [top, links, body] = [h("div", { class: "stack" }), h("nav", { class: "tabs", "aria-label": "Views" }), h("div", { class: "stack" })];

  const database = config["database.dbname"] ?? config["database.names"];
  const address = [config["database.hostname"] ?? config["source.cluster.bootstrap.servers"], config["database.port"]].filter(Boolean).join(":");
  monitor.watch(signal, () => {
    const connector = monitor.connector(name);
    const workers = [...new Set(connector?.tasks.map((task) => task.worker_id))].filter(Boolean);
    const about = [source.name, [database, address].filter(Boolean).join(" at "), connector && workers.length > 0 && `${count(connector.tasks.length, "task")} on ${workers.join(", ")}`];
    const snapshots = connector ? snapshotsOf(connector) : [];
    patch(top,
      h("header", { class: "spread" },
        h("div", { class: "titled large" }, mark(source), h("div", {},
          h("div", { class: "row" }, h("h1", {}, name), connector && healthBadge(connector)),
          hint(about.filter(Boolean).join(" · ")))),
        connector && actions({ name, api, monitor, signal }, connector)),
      h("div", { class: "stack" },
        connector ? troublesOf(connector).map((trouble) => troubleView(connector, trouble, "The connector")) : !monitor.error && notice("info", "The worker does not list this connector. It may have been deleted."),
        snapshots.length > 0 && card("Reading the tables for the first time", snapshots.map(snapshotView))),
      h("div", { class: "plots low" }, plots(monitor.samplesOf(name), "Lag")));
  });

  let life = new AbortController();
  /** @param {string} [id] */
  function open(id) {
    const tab = tabs.find((one) => one.id === id) ?? tabs[0];
    life.abort();
    life = new AbortController();
    patch(links, tabs.map((one) => h("a", { href: connectorLink(name, one.id), "aria-current": one === tab && "page" }, one.title)));
    fill(body, tab.draw({ name, api, monitor, signal: AbortSignal.any([signal, life.signal]) }));
  }
  open(firstTab);

  return {
    title: name,
    element: h("div", { class: "stack" }, h("a", { class: "back", href: overviewLink }, icon("back"), "Overview"), top, links, body),
    follow([kind, other, tab]) {
      const isOwn = kind === "connectors" && other === name;
      if (isOwn) open(tab);
      return isOwn;
    },
  };
}
