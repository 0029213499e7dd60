// @ts-check
import { fill, h } from "../../lib/dom.js";
import { checkbox } from "../../ui/controls.js";
import { card, hint, notice, prose } from "../../ui/parts.js";
import { topicCreation } from "../defaults.js";
import { field, fields } from "../field.js";
import { findingsSlot } from "../findings.js";
import { advanced } from "./advanced.js";

/** @import { Draft } from "../draft.js" */
/** @import { Editor } from "../steps.js" */

const creationLabels = { "topic.creation.default.partitions": "Partitions", "topic.creation.default.replication.factor": "Replication factor" };
const switches = {
  "tombstones.on.delete": { label: "Send tombstones", about: "After a delete, a record with no value lets a compacted topic drop the key." },
  "ddl.events": { label: "Publish DDL events", about: "Each change of a table's definition goes to the topic `PREFIX.ddl`, and shows in the DDL history." },
};
const reading = { "snapshot.mode": "Snapshot" };

/**
 * @param {Editor} editor
 * @param {string} [focus]
 */
export function parametersStep(editor, focus) {
  const { draft } = editor;
  const { own } = draft.source;
  const drawn = ["topic.prefix", ...Object.keys({ ...creationLabels, ...switches, ...reading, ...own })];
  const ofSource = fields(draft, { ...reading, ...own });
  return [
    card("Topics",
      draft.definitions.supports("topic.prefix") && field(draft, "topic.prefix", {
        label: "Topic prefix",
        hint: "Each topic's name begins with it, as in `PREFIX.schema.table`. Changing it later starts the connector afresh.",
      }),
      creation(editor),
      Object.entries(switches).filter(([key]) => draft.definitions.supports(key)).map(([key, words]) => toggle(draft, key, words))),
    ofSource.length > 0 && card(draft.source.name, h("div", { class: "fields" }, ofSource)),
    advanced(editor, drawn, focus),
  ];
}

/**
 * @param {Draft} draft
 * @param {string} key
 * @param {{label: string, about: string}} words
 */
function toggle(draft, key, { label, about }) {
  return h("div", { class: "switch" },
    checkbox(label, draft.effective(key).trim().toLowerCase() === "true", (on) => draft.set(key, String(on))),
    hint(prose(about)),
    findingsSlot(key));
}

/** @param {Editor} editor */
function creation({ draft, refresh }) {
  const keys = Object.keys(creationLabels);
  const isOn = () => keys.some((key) => draft.get(key) !== "");
  const numbers = h("div", { class: "fields" });
  const draw = () => fill(numbers, isOn()
    ? Object.entries(creationLabels).map(([key, label]) => field(draft, key, { label, hint: "`-1` takes the brokers' default." }))
    : keys.map((key) => findingsSlot(key)));
  draw();
  return h("div", { class: "switch" },
    checkbox("Create topics", isOn(), (on) => {
      for (const [key, value] of Object.entries(topicCreation)) draft.set(key, on ? value : "");
      draw();
      refresh();
    }),
    hint("Otherwise the topics must exist, or the brokers must create them on first use."),
    !draft.kafka.creates_topics && notice("info", prose("This worker has `topic.creation.enable=false`, so it creates none.")),
    numbers);
}
