// @ts-check
import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * Tells of an outcome. An error stays until it is dismissed, or the next toast comes.
 * @param {string} text
 * @param {"ok" | "error"} [tone]
 */
export function toast(text, tone = "ok") {
  const dismiss = h("button", { class: "quiet bare", type: "button", "aria-label": "Dismiss", onclick: () => toasts.replaceChildren() }, icon("close"));
  const element = h("div", { class: `toast ${tone}` }, icon(tone), h("span", {}, text), dismiss);
  toasts.replaceChildren(element);
  if (tone === "ok") setTimeout(() => element.remove(), 5000);
}
