// @ts-check
import * as api from "../lib/api.js";
import { fill, h, patch } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { connectorLink, overviewLink } from "../lib/routes.js";
import { jsonBlock } from "../ui/code.js";
import { button } from "../ui/controls.js";
import { failure, hint, loading } from "../ui/parts.js";
import { Checks, isError } from "./checks.js";
import { Draft } from "./draft.js";
import { fillSlots } from "./findings.js";
import { paste } from "./paste.js";
import { placeOfFinding } from "./places.js";
import { save } from "./save.js";
import { stepsOf } from "./steps.js";

/** @import { Page } from "../main.js" */
/** @import { StepId } from "./places.js" */

/**
 * @param {string} [name] that of the connector to edit
 * @returns {Promise<Page>}
 */
export async function editorPage(name) {
  const [kafka, config] = await Promise.all([api.kafka(), name === undefined ? undefined : new api.ConnectorApi(name).config()]);
  const draft = new Draft(kafka, name);
  if (config) await draft.adopt(config);
  draft.markSaved();
  const frame = new Frame(draft);
  await frame.go(config ? "database" : "source");
  return { title: frame.title, element: frame.element, hasUnsavedWork: () => draft.isChanged && draft.get("name") !== "" };
}

/** A Frame has the list of steps, the present step, the buttons and the JSON. */
class Frame {
  /** @type {StepId} */
  #at = "source";
  #steps = h("ol");
  #step = h("div");
  #footer = h("footer");
  #json = h("div");
  #aside = h("aside", { class: "card stack", "aria-label": "JSON", hidden: true },
    h("div", { class: "spread" }, h("h2", {}, "JSON"), button("Paste JSON", () => this.#paste())),
    this.#json,
    hint("Passwords are shown as ********. Saving keeps them."));

  /** @param {Draft} draft */
  constructor(draft) {
    const { storedName } = draft;
    this.draft = draft;
    this.checks = new Checks(draft);
    this.title = storedName === undefined ? "New connector" : `Edit ${storedName}`;
    draft.onChange = this.checks.onChange = this.refresh;

    const toggle = button("JSON", () => {
      this.#aside.hidden = !this.#aside.hidden;
      toggle.setAttribute("aria-expanded", String(!this.#aside.hidden));
      this.refresh();
    }, { icon: "code" });
    toggle.setAttribute("aria-expanded", "false");
    const cancel = h("a", { class: "button", href: storedName === undefined ? overviewLink : connectorLink(storedName) }, "Cancel");
    this.element = h("div", { class: "stack" },
      h("header", { class: "spread" }, h("h1", {}, this.title), h("div", { class: "row" }, toggle, cancel)),
      h("div", { class: "editor" }, h("nav", { class: "steps", "aria-label": "Steps" }, this.#steps), h("div", { class: "step" }, this.#step, this.#footer), this.#aside));
  }

  /** @param {StepId} id */
  titleOf = (id) => stepsOf(this.draft).find((step) => step.id === id)?.title ?? "";

  /** @type {(id: StepId, focus?: string) => Promise<void>} */
  go = async (id, focus) => {
    const step = stepsOf(this.draft).find((one) => one.id === id);
    if (!step) return this.go("database");
    this.#at = id;
    const heading = h("h2", { tabindex: -1 }, step.title);
    const body = h("div", { class: "stack" }, step.waitsFor && loading(step.waitsFor));
    fill(this.#step, h("header", {}, heading, hint(step.lead)), body);
    this.refresh();
    heading.focus({ preventScroll: true });
    scrollTo(0, 0);
    try {
      fill(body, await step.draw(this, focus));
    } catch (error) {
      fill(body, failure(error), h("div", {}, button("Try again", () => this.go(id, focus))));
    }
    this.refresh();
    if (focus) this.#focus(body, `[name="${CSS.escape(focus)}"]`);
  };

  /**
   * @param {Element} within
   * @param {string} selector
   */
  #focus(within, selector) {
    const input = within.querySelector(selector);
    if (!(input instanceof HTMLElement)) return;
    for (let fold = input.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
    input.focus({ preventScroll: true });
    input.scrollIntoView({ block: "center" });
  }

  refresh = () => {
    this.#drawSteps();
    this.#drawFooter();
    fillSlots(this.#step, this.draft, this.checks);
    if (!this.#aside.hidden) patch(this.#json, jsonBlock(this.draft.toShown(), "the JSON"));
  };

  #drawSteps() {
    const { draft, checks } = this;
    const standing = checks.findings.filter((finding) => !checks.isStale(finding));
    const byStep = Map.groupBy(standing, (finding) => placeOfFinding(draft, finding));
    patch(this.#steps, stepsOf(draft).map(({ id, title }, i) => {
      const findings = byStep.get(id) ?? [];
      const errors = findings.filter(isError).length;
      const [tone, n] = errors ? ["error", errors] : ["warning", findings.length];
      return h("li", {}, h("button", { type: "button", title, "aria-current": id === this.#at && "step", disabled: i > 0 && !draft.className, onclick: () => this.go(id) },
        h("span", { class: "ordinal", "aria-hidden": "true", "data-n": i + 1 }),
        h("span", { class: "title" }, title),
        n > 0 && h("span", { class: `count ${tone}`, role: "img", "aria-label": count(n, tone), "data-n": n })));
    }));
  }

  #drawFooter() {
    const steps = stepsOf(this.draft);
    const at = steps.findIndex(({ id }) => id === this.#at);
    const [before, step, after] = [steps[at - 1], steps[at], steps[at + 1]];
    const isNew = this.draft.storedName === undefined;
    const next = async () => {
      if (step?.mayGoOn && !(await step.mayGoOn(this))) this.#focus(this.#step, "[aria-invalid=true]");
      else if (after && this.#at === step?.id) await this.go(after.id);
    };
    this.#footer.hidden = !this.draft.className;
    patch(this.#footer, h("div", { class: "row", "data-key": this.#at },
      before && button(h("span", { class: "wide-only" }, "Back"), () => this.go(before.id), { icon: "back", label: "Back" }),
      h("span", { class: "grow" }),
      after?.id !== "review" && button(after ? "Validate" : "Validate again", () => this.#validate()),
      after && button(`Next: ${after.title}`, next, { look: isNew ? "primary" : undefined }),
      (!after || !isNew) && button(isNew ? "Create connector" : "Save", () => save(this), { look: "primary" })));
  }

  async #validate() {
    await this.checks.validate();
    await this.go("review");
  }

  async #paste() {
    if (!(await paste(this.draft))) return;
    this.checks.show([]);
    await this.go(this.#at === "source" ? "database" : this.#at);
  }
}
