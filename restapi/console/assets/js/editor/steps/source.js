// @ts-check
import * as api from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { rankOf, shortClass, sourceOf } from "../../lib/sources.js";
import { button } from "../../ui/controls.js";
import { dialog } from "../../ui/dialog.js";
import { card, hint, mark } from "../../ui/parts.js";
import { findingsSlot } from "../findings.js";
import { paste } from "../paste.js";

/** @param {import("../steps.js").Editor} editor */
export async function sourceStep({ draft, checks, go }) {
  const classes = (await api.plugins()).map((plugin) => plugin.class).sort((a, b) => rankOf(a) - rankOf(b));
  /** @param {string} className */
  const isChosen = (className) => shortClass(className) === shortClass(draft.className);

  /** @param {string} className */
  async function choose(className) {
    if (!isChosen(className)) {
      const begin = () => draft.begin(className);
      if (draft.get("name") === "") await begin();
      else if (!(await dialog("Start over with another source?", h("p", {}, "The form keeps only the connector's name."), { verb: "Start over", action: begin }))) return;
      checks.show([]);
    }
    await go("database");
  }

  async function fillIn() {
    if (!(await paste(draft))) return;
    checks.show([]);
    await go("database");
  }

  return [
    h("div", { class: "sources" }, classes.map((className) => {
      const source = sourceOf(className);
      const content = [mark(source), h("span", {}, h("strong", {}, source.name), h("span", { class: "hint" }, source.about))];
      const choice = button(content, () => choose(className), { look: "tile", label: source.name, disabled: draft.storedName !== undefined && !isChosen(className) });
      choice.setAttribute("aria-pressed", String(isChosen(className)));
      return choice;
    })),
    findingsSlot("connector.class"),
    card(null, h("div", { class: "spread" },
      h("div", {}, h("h3", {}, "Have a Debezium connector already?"), hint("Paste its JSON, and the form is filled in.")),
      button("Paste JSON", fillIn, { icon: "code" }))),
  ];
}
