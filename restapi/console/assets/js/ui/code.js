// @ts-check
import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { toast } from "./toast.js";

const token = /("(?:[^"\\]|\\.)*":?)/;

/** @param {string} json */
function highlight(json) {
  return json.split(token).map((part, i) => (i % 2 ? h("span", { class: part.endsWith(":") ? "json-name" : "json-string" }, part) : part));
}

/** @param {string} text */
async function copy(text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // Only HTTPS and localhost have the clipboard's API.
    /** @param {ClipboardEvent} event */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    if (!isCopied) throw new Error("The browser does not let the page copy. Select the text, and copy it by hand.");
  }
  toast("Copied");
}

/**
 * @param {string} text
 * @param {string} what completes "Copy …"
 * @param {import("../lib/dom.js").Child} [shown]
 */
export function codeBlock(text, what, shown = text) {
  return h("div", { class: "code" }, h("pre", { tabindex: 0 }, shown), button("", () => copy(text), { icon: "copy", look: "quiet", label: `Copy ${what}` }));
}

/**
 * @param {Json} value
 * @param {string} what
 */
export function jsonBlock(value, what) {
  const text = JSON.stringify(value, null, 2);
  return codeBlock(text, what, highlight(text));
}
