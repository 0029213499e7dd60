// @ts-check
import { h, newId, valueOf } from "../lib/dom.js";
import { button } from "../ui/controls.js";
import { prose } from "../ui/parts.js";
import { findingsSlot } from "./findings.js";
import { isSecret, mask } from "./secrets.js";

/** @import { Attributes, Child } from "../lib/dom.js" */
/** @import { Draft } from "./draft.js" */

/**
 * @typedef {object} FieldOptions
 * @property {string} [label] by default the key
 * @property {string} [hint] by default the setting's documentation
 * @property {string} [placeholder] by default the setting's default
 * @property {boolean} [disabled]
 * @property {boolean} [keepsEmpty] an empty text is a value, and does not remove the setting
 * @property {Child} [beside] follows the input
 * @property {() => void} [onCommit] is called when an edit is finished
 */

/**
 * Draws a setting as its definition says, with its findings below it.
 * @param {Draft} draft
 * @param {string} key
 * @param {FieldOptions} [options]
 */
export function field(draft, key, options = {}) {
  const definition = draft.definitions.of(key);
  const [id, hintId, findingsId] = [newId(), newId(), newId()];
  const attributes = { id, name: key, "aria-describedby": `${findingsId} ${hintId}`, "aria-required": definition?.required && "true", disabled: options.disabled, onchange: options.onCommit };
  const choices = definition?.type === "BOOLEAN" ? ["true", "false"] : definition?.type === "LIST" ? [] : (definition?.choices ?? []);
  const fallback = definition?.default ?? "";
  const write = (/** @type {string} */ value) => (options.keepsEmpty ? draft.put(key, value) : draft.set(key, value));
  const input = isSecret(key, definition) || draft.hides(key) ? secretInput(draft, key, attributes, write)
    : choices.length ? choiceInput(draft, key, attributes, choices, fallback)
    : textInput(draft, key, { ...attributes, placeholder: options.placeholder ?? fallback }, write);
  return h("div", { class: "field" },
    h("label", { for: id }, options.label ? [h("span", {}, options.label), h("code", { "aria-hidden": "true" }, key)] : h("span", { class: "mono" }, key)),
    h("div", { class: "row" }, input, options.beside),
    findingsSlot(key, findingsId),
    h("p", { class: "hint", id: hintId }, prose(options.hint ?? definition?.doc ?? "")));
}

const obvious = /\.(port|password|dbname)$/;

/**
 * Draws those of some settings that the class has.
 * @param {Draft} draft
 * @param {Record<string, string>} labels by key
 */
export function fields(draft, labels) {
  return Object.entries(labels).filter(([key]) => draft.definitions.of(key)).map(([key, label]) => field(draft, key, { label, hint: obvious.test(key) ? "" : undefined }));
}

export const plainText = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/**
 * @param {Draft} draft
 * @param {string} key
 * @param {Attributes} attributes
 * @param {(value: string) => void} write
 */
function textInput(draft, key, attributes, write) {
  const value = draft.get(key);
  const all = { ...attributes, ...plainText, oninput: (/** @type {Event} */ e) => write(valueOf(e)) };
  return value.includes("\n") ? h("textarea", { ...all, rows: 4 }, value) : h("input", { ...all, type: "text", value });
}

/**
 * @param {Draft} draft
 * @param {string} key
 * @param {Attributes} attributes
 * @param {string[]} choices
 * @param {string} fallback
 */
function choiceInput(draft, key, attributes, choices, fallback) {
  const value = draft.get(key);
  return h("select", { ...attributes, oninput: (e) => draft.set(key, valueOf(e)) },
    h("option", { value: "" }, fallback ? `Default (${fallback})` : "Not set"),
    [...new Set([...choices, value])].filter(Boolean).map((choice) => h("option", { value: choice, selected: choice === value }, choice)));
}

/**
 * Never puts a secret into the page. The one that the draft has counts until another is typed.
 * @param {Draft} draft
 * @param {string} key
 * @param {Attributes} attributes
 * @param {(value: string) => void} write
 */
function secretInput(draft, key, attributes, write) {
  if (draft.get(key) && !draft.hides(key)) return textInput(draft, key, attributes, write);
  let kept = draft.get(key);
  const placeholder = kept && (kept === mask && draft.storedName !== undefined ? "Stored. Type to replace it" : kept === mask ? "Type it again" : "Set. Type to replace it");
  const input = h("input", { ...attributes, type: "password", autocomplete: "new-password", placeholder, oninput: (e) => write(valueOf(e) || kept) });
  const clear = button("Clear", () => {
    kept = input.value = input.placeholder = "";
    write("");
    input.focus();
    clear.remove();
  }, { label: `Clear ${key}` });
  return [input, kept && clear];
}
