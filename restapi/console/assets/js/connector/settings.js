// @ts-check
import { h, patch } from "../lib/dom.js";
import { jsonBlock } from "../ui/code.js";
import { card, hint } from "../ui/parts.js";
import { follow } from "./follow.js";

/** @param {import("./page.js").Subject} subject */
export function settingsTab({ name, api, signal }) {
  const view = h("div");
  const { status } = follow(signal, 5000, async () => {
    const { name: _, ...config } = await api.config();
    patch(view, jsonBlock({ name, config }, "the JSON"));
  });
  return card(null, hint("As POST /connectors takes it. Passwords are shown as ********."), status, view);
}
