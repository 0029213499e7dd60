// @ts-check
import { h } from "../lib/dom.js";
import { messageOf } from "../lib/format.js";
import { isObject, parseExactly, plain } from "../lib/json.js";
import { dialog } from "../ui/dialog.js";
import { hint } from "../ui/parts.js";
import { plainText } from "./field.js";

/** @import { Draft } from "./draft.js" */

/**
 * Reads a body of POST /connectors, or a bare configuration.
 * @param {string} text
 * @returns {Api.Config}
 */
function readConfig(text) {
  let json;
  try {
    json = parseExactly(text.trim());
  } catch (error) {
    if (error instanceof RangeError) throw error;
    // The parser's message can quote the text, and so a password.
    const place = /line \d+ column \d+/.exec(messageOf(error))?.[0];
    throw new Error(`This is not JSON${place ? `: see ${place}` : ""}. Paste all of it, from { to }.`);
  }
  if (!isObject(json)) throw new Error("This is not a JSON object. Paste all of it, from { to }.");
  const given = isObject(json.config) ? { ...json.config, name: json.name ?? json.config.name ?? null } : json;
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  const nested = entries.find(([, value]) => isObject(value) || Array.isArray(value));
  if (nested) throw new Error(`The value of ${nested[0]} must be a string, a number or a boolean.`);
  if (!given["connector.class"]) throw new Error("It has no connector.class, which says what kind of source it is.");
  return Object.fromEntries(entries.map(([key, value]) => [key, plain(value)]));
}

/**
 * Asks for a configuration, and puts it in the place of the draft's.
 * @param {Draft} draft
 */
export function paste(draft) {
  const placeholder = '{"name": "shop", "config": {"connector.class": "io.debezium.connector.postgresql.PostgresConnector", …}}';
  const input = h("textarea", { ...plainText, rows: 14, "aria-label": "Connector JSON", placeholder });
  return dialog("Paste a connector's JSON", [hint("As Kafka Connect and Debezium take it. It replaces all that the form has, and nothing is saved yet."), input], {
    verb: "Fill the form",
    action: async () => {
      const config = readConfig(input.value);
      const { storedName } = draft;
      if (storedName !== undefined && (config.name ?? storedName) !== storedName) {
        throw new Error(`This is the JSON of ${config.name}, and you are editing ${storedName}. A connector cannot be renamed.`);
      }
      await draft.adopt(config);
    },
  });
}
