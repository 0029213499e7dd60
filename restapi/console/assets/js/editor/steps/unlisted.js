// @ts-check
import { h } from "../../lib/dom.js";
import { button } from "../../ui/controls.js";
import { card } from "../../ui/parts.js";
import { isError } from "../checks.js";
import { findingList } from "../findings.js";

/**
 * Explains why the tables could not be listed, and gives nothing if they could.
 * @param {import("../steps.js").Editor} editor
 * @param {Api.Listing} listing
 */
export function unlisted({ go }, { findings }) {
  const errors = findings.filter(isError);
  if (errors.length === 0) return undefined;
  return card("The tables cannot be listed", findingList(errors), h("div", {}, button("Check the connection", () => go("database"))));
}
