// @ts-check
// What the step Tables says of the patterns in its lists.
import { h } from "../../lib/dom.js";
import { hint, notice } from "../../ui/parts.js";

/** @import { Selection } from "../selection.js" */

/** @param {string[]} patterns */
const named = (patterns) => patterns.map((pattern, i) => [i > 0 && ", ", h("code", {}, pattern)]);

/**
 * Says what is lost when patterns give way to names, if there are any.
 * @param {Selection} selection
 * @param {string[]} patterns
 */
export function lossOfPatterns({ key, isOpen }, patterns) {
  return patterns.length > 0 && h("p", {}, `${key} loses `, named(patterns), ", and the lists get today's names. ",
    `What is created later is no longer ${isOpen ? "left out" : "published"} for matching that.`);
}

/** @param {Selection} selection */
export const lossOfOrder = (selection) => selection.hasOwnOrder() && h("p", {}, `The order of ${selection.key}, in which a snapshot reads the tables, is lost.`);

/**
 * Says what the patterns do to the tables that are created later.
 * @param {Selection} selection
 */
export function laterTables(selection) {
  const patterns = selection.patterns();
  return patterns.length > 0 && hint(`A later table is ${selection.isOpen ? "left out" : "published"} all the same if it matches `, named(patterns), ".");
}

/**
 * @param {string[]} patterns
 * @param {string} effect
 */
export function unreadableNotice(patterns, effect) {
  return patterns.length > 0 && notice("info", "The console cannot read ", named(patterns), `, so ${effect}. Edit the list under “The same as patterns”.`);
}
