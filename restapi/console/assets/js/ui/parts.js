// @ts-check
// Small views with no state.
import { h } from "../lib/dom.js";
import { messageOf } from "../lib/format.js";
import { icon } from "./icons.js";

/** @import { Child, Children } from "../lib/dom.js" */
/** @import { Source } from "../lib/sources.js" */
/** @typedef {"ok" | "warning" | "error" | "info" | "neutral"} Tone */

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @type {(tone: Exclude<Tone, "neutral">, ...children: Children) => HTMLElement} */
export const notice = (tone, ...children) => h("div", { class: `notice ${tone}` }, icon(tone), h("div", {}, children));

/** @param {unknown} error */
export const failure = (error) => h("div", { role: "alert" }, notice("error", messageOf(error)));

/** @type {(title: string, ...children: Children) => HTMLElement} */
export const empty = (title, ...children) => h("div", { class: "empty" }, h("h3", {}, title), children);

/** @param {string} text */
export const loading = (text) => h("p", { class: "loading", role: "status" }, text);

/** @type {(...children: Children) => HTMLElement} */
export const hint = (...children) => h("p", { class: "hint" }, children);

/** @type {(title: Child, ...children: Children) => HTMLElement} */
export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);

/** @param {Source} source */
export const mark = (source) => h("span", { class: "mark", "data-mark": source.mark, "aria-hidden": "true" });

/** @type {(label: string, ratio?: number) => HTMLElement} */
export const progress = (label, ratio) => h("progress", { max: 1, value: ratio, "aria-label": label });

/** @param {[string, Child][]} pairs */
export const facts = (pairs) => h("dl", { class: "facts" }, pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/**
 * Shows text in which `this` is code, and a Markdown link is just its words.
 * @param {string} text
 */
export const prose = (text) => text.replace(/\[([^\]]+)\]\([^)]+\)/g, "$1").split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));
