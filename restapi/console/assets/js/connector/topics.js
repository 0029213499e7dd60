// @ts-check
import { h } from "../lib/dom.js";
import { List } from "../ui/list.js";
import { card } from "../ui/parts.js";
import { follow } from "./follow.js";

/**
 * Takes the place of the tables for a source that has none.
 * @param {import("./page.js").Subject} subject
 */
export function topicsTab({ api, signal }) {
  const list = new List({
    noun: "topics",
    columns: [["Topics that it has written to"]],
    text: (/** @type {string} */ topic) => topic,
    draw: (topic) => h("tr", {}, h("td", {}, h("code", {}, topic))),
  });
  const { status } = follow(signal, 3000, async () => list.show(Object.values(await api.topics()).flatMap(({ topics }) => topics).sort()));
  return card(null, status, list.element);
}
