// @ts-check
import { h, isChecked } from "../lib/dom.js";
import { messageOf } from "../lib/format.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { IconName } from "./icons.js" */

/** @type {WeakSet<Element>} */
const busy = new WeakSet();

/**
 * Makes a button that is busy while its action runs, and tells if that fails.
 * @param {Child} text
 * @param {() => unknown} action
 * @param {{icon?: IconName, look?: string, label?: string, disabled?: boolean}} [options]
 */
export function button(text, action, options = {}) {
  /** @param {Event} event */
  async function onclick(event) {
    const self = /** @type {Element} */ (event.currentTarget);
    if (busy.has(self)) return;
    busy.add(self);
    self.setAttribute("aria-busy", "true");
    try {
      await action();
    } catch (error) {
      toast(messageOf(error), "error");
    } finally {
      busy.delete(self);
      self.removeAttribute("aria-busy");
    }
  }
  const { look, label, disabled } = options;
  return h("button", { type: "button", class: [look, !text && "bare"].filter(Boolean).join(" "), "aria-label": label, disabled, onclick }, options.icon && icon(options.icon), text);
}

/**
 * @param {Child} text
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} onChange
 * @param {{label?: string, disabled?: boolean}} [options]
 */
export function checkbox(text, checked, onChange, { label, disabled } = {}) {
  const input = h("input", { type: "checkbox", checked, disabled, "aria-label": label, onchange: (e) => onChange(isChecked(e)) });
  return h("label", { class: "check" }, input, text && h("span", {}, text));
}
