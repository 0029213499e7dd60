// @ts-check
import { fill, h, newId } from "../lib/dom.js";
import { button } from "./controls.js";
import { failure } from "./parts.js";

/**
 * Opens a modal dialog. With an action it asks: the action runs when the reader agrees,
 * and if it fails, the dialog stays and shows why.
 * @param {string} title
 * @param {import("../lib/dom.js").Child} body
 * @param {{verb: string, action: () => unknown, danger?: boolean}} [question]
 * @returns {Promise<boolean>} whether the action was done
 */
export function dialog(title, body, question) {
  const id = newId();
  const trouble = h("div");
  const cancel = button(question ? "Cancel" : "Close", () => element.close());
  const agree = question && button(question.verb, async () => {
    try {
      fill(trouble);
      await question.action();
      element.close("done");
    } catch (error) {
      fill(trouble, failure(error));
    }
  }, { look: question.danger ? "danger solid" : "primary" });
  const element = h("dialog", { "aria-labelledby": id }, h("h2", { id }, title), h("div", { class: "stack" }, body, trouble), h("footer", {}, cancel, agree));

  const open = new AbortController();
  addEventListener("hashchange", () => element.close(), { signal: open.signal });
  document.body.append(element);
  element.showModal();
  if (question?.danger) cancel.focus();
  return new Promise((resolve) => {
    element.onclose = () => {
      open.abort();
      element.remove();
      resolve(element.returnValue === "done");
    };
  });
}
