// @ts-check
// Every setting that has no place of its own, drawn from its definition.
import { fill, h, newId, valueOf } from "../../lib/dom.js";
import { capital } from "../../lib/format.js";
import { button } from "../../ui/controls.js";
import { badge, hint, prose } from "../../ui/parts.js";
import { field, plainText } from "../field.js";
import { hasField, placeOfSetting } from "../places.js";

/** @import { Editor } from "../steps.js" */

const titles = new Map(Object.entries({
  CONNECTION_ADVANCED: "Connection",
  CONNECTION_ADVANCED_SSL: "TLS",
  CONNECTION_ADVANCED_REPLICATION: "Replication",
  CONNECTOR: "Topics and events",
  CONNECTOR_ADVANCED: "Columns and keys",
  CONNECTOR_SNAPSHOT: "Snapshot",
  ADVANCED: "Tuning",
  ADVANCED_HEARTBEAT: "Heartbeats",
  "offsets.topic": "Offsets",
  Rules: "Shape of events",
}));

/** @param {string} group */
const titleOf = (group) => titles.get(group) ?? (group === group.toUpperCase() ? capital(group.replaceAll("_", " ")) : group);

/**
 * @param {Editor} editor
 * @param {string[]} drawn the keys that the step has already
 * @param {string} [focus]
 */
export function advanced(editor, drawn, focus) {
  const { draft, checks, refresh } = editor;
  /** @param {string} key */
  const canonical = (key) => draft.definitions.canonical(key);
  /** @param {string} key */
  const belongs = (key) => !drawn.includes(key) && placeOfSetting(draft, key) === "parameters";
  const flagged = new Set([...checks.findings.filter((finding) => hasField(draft, finding)).map(({ setting }) => setting ?? ""), focus ?? ""].map(canonical).filter((key) => key && belongs(key)));
  const settings = draft.definitions.all.filter(({ name, family, support }) => !family && support === "supported" && belongs(name));
  const declared = new Set(settings.map(({ name }) => name));
  const groups = h("div", { class: "groups" });

  /** @param {string} query */
  function draw(query) {
    const found = settings.filter(({ name, doc }) => `${name} ${doc}`.toLowerCase().includes(query));
    fill(groups, [...Map.groupBy(found, ({ group }) => titleOf(group))].sort(([a], [b]) => a.localeCompare(b)).map(([title, members]) => {
      const set = members.filter(({ name }) => draft.get(name) !== "").length;
      return h("details", { open: query !== "" || members.some(({ name }) => flagged.has(name)) },
        h("summary", {}, title, set > 0 && badge("info", `${set} set`)),
        h("div", { class: "fields" }, members.map(({ name }) => field(draft, name))));
    }), found.length === 0 && hint("No setting matches."));
    refresh();
  }
  draw("");

  const given = draft.keys().map(canonical).filter(belongs);
  const others = [...new Set([...given, ...flagged])].filter((key) => !declared.has(key));
  return h("details", { class: "card", open: flagged.size > 0 },
    h("summary", {}, "Advanced", given.length > 0 && badge("info", `${given.length} set`)),
    h("div", { class: "stack" },
      h("input", { type: "search", placeholder: "Search settings", "aria-label": "Search settings", oninput: (e) => draw(valueOf(e).trim().toLowerCase()) }),
      groups,
      freeSettings(editor, others)));
}

/**
 * Edits settings by name: the members of families, and those that no definition has.
 * @param {Editor} editor
 * @param {string[]} keys
 */
function freeSettings({ draft, go }, keys) {
  /** @param {string} key */
  function removable(key) {
    const element = field(draft, key, {
      keepsEmpty: true,
      placeholder: "Empty",
      beside: button("", () => {
        draft.set(key, "");
        element.remove();
        name.focus();
      }, { icon: "trash", look: "quiet", label: `Remove ${key}` }),
    });
    return element;
  }

  async function add() {
    const key = draft.definitions.canonical(name.value.trim());
    if (!key || /<\w+>/.test(key)) throw new Error("Give the setting's whole name, with your own text in place of <…>");
    name.value = "";
    const place = placeOfSetting(draft, key);
    if (place !== "parameters" || draft.definitions.all.some((setting) => setting.name === key && setting.support === "supported")) return go(place, key);
    const selector = `[name="${CSS.escape(key)}"]`;
    const isNew = !document.querySelector(selector);
    if (isNew) shown.append(removable(key));
    const input = document.querySelector(selector);
    if (isNew && input instanceof HTMLInputElement) draft.put(key, draft.get(key));
    if (input instanceof HTMLElement) input.focus();
  }

  const listId = newId();
  const name = h("input", { ...plainText, type: "text", class: "mono", list: listId, "aria-label": "Name of a setting to add", placeholder: "transforms.unwrap.type" });
  const shown = h("div", { class: "fields" }, keys.map(removable));
  const families = draft.definitions.all.filter((setting) => setting.family && setting.support === "supported" && !setting.name.startsWith("rules."));
  return [
    h("div", {}, h("h3", {}, "Other settings"), hint(prose("Any setting by its name, such as those of transforms, converters, masks and `producer.override.*`."))),
    shown,
    h("div", { class: "row" }, name, button("Add setting", add, { icon: "add" })),
    h("datalist", { id: listId }, families.map((setting) => h("option", { value: setting.name }))),
  ];
}
