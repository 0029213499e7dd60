// @ts-check
import { h, patch } from "../lib/dom.js";
import { parseExactly, plain } from "../lib/json.js";
import { button } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { card, empty, facts, hint } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { follow } from "./follow.js";

/** @import { Subject } from "./page.js" */

const mostPartitions = 200;

/** @param {JsonObject} object */
const members = (object) => facts(Object.entries(object).map(([name, value]) => [name, h("code", {}, plain(value))]));

/** @param {Subject} subject */
export function offsetsTab(subject) {
  const { name, api, monitor, signal } = subject;
  const view = h("div", { class: "stack" });
  const { status, refresh } = follow(signal, 2000, async () => {
    const { offsets } = await api.offsets();
    const isStopped = monitor.connector(name)?.state === "STOPPED";
    patch(view,
      h("div", { class: "spread" },
        hint("Where the connector goes on after a restart.", !isStopped && " Stop it to change that."),
        h("div", { class: "row" },
          button("Change offsets", () => change(subject, offsets).then(refresh), { disabled: !isStopped }),
          button("Reset offsets", () => reset(subject).then(refresh), { look: "danger", disabled: !isStopped || offsets.length === 0 }))),
      offsets.length === 0 ? empty("No offset is stored", hint("The connector starts from the beginning, as its settings say.")) : h("div", { class: "scroll" }, h("table", { "aria-label": "offsets" },
        h("thead", {}, h("tr", {}, h("th", { scope: "col", class: "third" }, "Source"), h("th", { scope: "col" }, "Offset"))),
        h("tbody", {}, offsets.slice(0, mostPartitions).map(({ partition, offset }) => h("tr", { class: "top-aligned" }, h("td", {}, members(partition)), h("td", {}, members(offset))))))),
      offsets.length > mostPartitions && hint(`These are the first ${mostPartitions} of ${offsets.length}.`));
  });
  return card(null, status, view);
}

/**
 * @param {Subject} subject
 * @param {Api.Offsets["offsets"]} offsets
 */
function change({ name, api }, offsets) {
  const input = h("textarea", { rows: 14, spellcheck: "false", "aria-label": "Offsets" }, JSON.stringify({ offsets }, null, 2));
  const action = async () => {
    await api.setOffsets(parseExactly(input.value));
    toast("The offsets are changed");
  };
  return dialog(`Change the offsets of ${name}?`, [h("p", {}, "A later offset skips changes for good, and an earlier one publishes them again. The events that the topics have stay in Kafka."), input],
    { verb: "Change", danger: true, action });
}

/** @param {Subject} subject */
function reset({ name, api }) {
  const action = async () => {
    await api.resetOffsets();
    toast("The offsets are reset");
  };
  return dialog(`Reset the offsets of ${name}?`, [
    h("p", {}, "When it is resumed, it starts as a new connector does, by default with a snapshot of every table. This cannot be undone."),
    h("p", {}, "The events that the topics have stay in Kafka, so consumers get the rows again, and may miss the deletes of the meantime."),
  ], { verb: "Reset", danger: true, action });
}
