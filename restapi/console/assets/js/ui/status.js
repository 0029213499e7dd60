// @ts-check
// Views of a connector's state, for the overview and for its own page.
import { ConnectorApi } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, number } from "../lib/format.js";
import { healthOf, tones } from "../lib/health.js";
import { editLink } from "../lib/routes.js";
import { button } from "./controls.js";
import { badge, facts, notice, progress } from "./parts.js";
import { toast } from "./toast.js";

/** @import { Child } from "../lib/dom.js" */

/** @param {Api.Connector} connector */
export function healthBadge(connector) {
  const health = healthOf(connector);
  const element = badge(tones[health], health);
  element.classList.add("state");
  return element;
}

/** @param {Api.Advice} advice */
export const adviceView = ({ cause, cure }) => facts([["Cause", cause], ["Cure", cure]]);

/**
 * @param {Api.Connector} connector
 * @param {Api.Trouble & {tasks: number[]}} trouble
 * @param {Child} subject
 */
export function troubleView({ name, tasks }, trouble, subject) {
  const hasFailed = trouble.kind === "failed";
  const which = tasks.length > 1 && trouble.tasks.length > 0 && ` (task ${trouble.tasks.join(", ")})`;
  async function restart() {
    await new ConnectorApi(name).restart({ onlyFailed: true });
    toast(`Restarting ${name}`);
  }
  return h("div", { class: "trouble", "data-key": `${name} ${trouble.kind}` }, notice(hasFailed ? "error" : "warning",
    h("div", {}, h("h2", {}, subject, hasFailed ? " has failed" : " is waiting", which), adviceView(trouble)),
    h("div", { class: "row" },
      h("a", { class: "button", href: editLink(name) }, "Edit settings"),
      hasFailed && button("Try again", restart, { icon: "restart", label: `Try again: restart what has failed of ${name}` }))));
}

/** @param {Api.Snapshot} snapshot */
export function snapshotView({ database, ratio, rows, seconds_left, tables, remaining_tables }) {
  const parts = [database, `${Math.floor(ratio * 100)}%`, count(rows, "row"), `${number(tables - remaining_tables)} of ${count(tables, "table")}`, seconds_left !== null && `${duration(seconds_left)} left`];
  return h("div", { class: "bar" }, progress("Snapshot", ratio), h("span", { class: "hint" }, parts.filter(Boolean).join(" · ")));
}
