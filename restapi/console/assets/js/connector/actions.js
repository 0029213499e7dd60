// @ts-check
import { h } from "../lib/dom.js";
import { editLink } from "../lib/routes.js";
import { button } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { remove } from "./remove.js";

/** @import { Subject } from "./page.js" */

/**
 * @param {Subject} subject
 * @param {"pause" | "resume" | "stop"} verb
 */
async function order({ api, monitor }, verb) {
  await api.order(verb);
  await monitor.refresh();
}

/** @param {Subject} subject */
export function stop(subject) {
  return dialog(`Stop ${subject.name}?`, [
    h("p", {}, "Its tasks end, and its offsets can then be changed. Its topics and offsets stay in Kafka, and Resume goes on where it stopped."),
    h("p", {}, "The source must keep its log meanwhile. A PostgreSQL slot does, and can fill the disk. Other sources let it expire."),
  ], { verb: "Stop", danger: true, action: () => order(subject, "stop") });
}

/**
 * @param {Subject} subject
 * @param {Api.Connector} connector
 */
export function actions(subject, { target }) {
  async function restart() {
    await subject.api.restart({ onlyFailed: false });
    toast(`Restarting ${subject.name}`);
    await subject.monitor.refresh();
  }
  return h("div", { class: "row actions", role: "group", "aria-label": "Actions" },
    target === "RUNNING" ? button("Pause", () => order(subject, "pause"), { icon: "pause" }) : button("Resume", () => order(subject, "resume"), { icon: "play", look: "primary" }),
    button("Stop", () => stop(subject), { icon: "stop", disabled: target === "STOPPED" }),
    button("Restart", restart, { icon: "restart", disabled: target === "STOPPED" }),
    h("a", { class: "button", href: editLink(subject.name) }, icon("edit"), "Edit"),
    button("Delete", () => remove(subject), { icon: "trash", look: "danger" }));
}
