// @ts-check
import { h, patch } from "../lib/dom.js";
import { count, messageOf, number } from "../lib/format.js";
import { overviewLink } from "../lib/routes.js";
import { checkbox } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { badge, hint, notice } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

const mostTopics = 5;

/**
 * Says what a connector leaves, and deletes it if the reader agrees.
 * @param {import("./page.js").Subject} subject
 */
export async function remove({ name, api }) {
  /** @type {Api.Remains} */
  const remains = await api.remains().catch((error) => ({ topics: [], items: [], note: `What it leaves could not be looked up: ${messageOf(error)}` }));
  let isPurge = false;
  /** @type {Api.Purged | undefined} */
  let purged;
  const outlook = h("div", { class: "stack" });
  const draw = () => patch(outlook, outlookView(remains, isPurge));
  draw();
  const choice = checkbox("Also purge its offsets, its trail and any replication slot", false, (on) => {
    isPurge = on;
    draw();
  });
  const action = async () => {
    if (isPurge) purged = await api.purge();
    else await api.remove();
  };
  if (!(await dialog(`Delete ${name}?`, [choice, outlook], { verb: "Delete", danger: true, action }))) return;
  await new Promise((arrived) => {
    addEventListener("hashchange", arrived, { once: true });
    location.hash = overviewLink;
  });
  if (purged) await dialog(`Deleted ${name}`, purgedView(purged));
  else toast(`Deleted ${name}`);
}

/**
 * @param {Api.Remains} remains
 * @param {boolean} isPurge
 */
function outlookView({ topics, items, note }, isPurge) {
  const more = topics.length > mostTopics ? `, and ${number(topics.length - mostTopics)} more` : "";
  return [
    hint(isPurge ? "A purge cannot be undone. A new connector of this name starts with a new snapshot." : "Only its settings are deleted. A new connector of this name goes on where this one stopped."),
    h("ul", { class: "outlook" },
      h("li", {}, badge("neutral", "Stays in Kafka"), h("div", {}, h("strong", {}, topics.length ? `${count(topics.length, "topic")}, with all events` : "Any topics that it has written"), hint(topics.slice(0, mostTopics).join(", "), more))),
      items.map((item) => {
        const goes = isPurge && item.purged;
        const fate = goes ? badge("error", "Is removed") : badge(item.grows ? "warning" : "neutral", item.where === "kafka" ? "Stays in Kafka" : "Stays in the database");
        return h("li", {}, fate, h("div", {}, h("strong", {}, item.name), !goes && hint(item.note)));
      })),
    note && notice("warning", note),
  ];
}

/** @param {Api.Purged} purged */
function purgedView({ removed, kept }) {
  return h("ul", { class: "outlook" },
    removed.map((name) => h("li", {}, badge("ok", "Removed"), h("strong", {}, name))),
    kept.map(({ name, reason }) => h("li", {}, badge("neutral", "Kept"), h("div", {}, h("strong", {}, name), hint(reason)))));
}
