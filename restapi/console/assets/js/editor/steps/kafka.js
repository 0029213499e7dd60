// @ts-check
import * as api from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { button } from "../../ui/controls.js";
import { card, facts, hint, notice, prose } from "../../ui/parts.js";
import { findingOf, isError } from "../checks.js";
import { findingList, placeSlot } from "../findings.js";

const roles = { worker: "For the worker's own topics", producer: "For events", admin: "For creating topics" };

/** @param {Api.KafkaClient} client */
function connection(client) {
  const login = [client.sasl_mechanism, client.user && `as ${client.user}`].filter(Boolean).join(" ");
  return facts([
    ["Brokers", h("code", {}, client.bootstrap_servers)],
    ["TLS", client.tls ? `On${client.client_certificate ? ", with a client certificate" : ""}` : "Off"],
    ["Login", login || (client.client_certificate ? "By certificate" : "None")],
  ]);
}

/** @param {import("../steps.js").Editor} editor */
export function kafkaStep({ draft, checks }) {
  const { kafka } = draft;
  const outcome = h("div", { class: "stack", role: "status" });

  async function test() {
    fill(outcome);
    const { findings, brokers } = await api.testKafka(draft.toConfig()).catch((error) => ({ findings: [findingOf(error)], brokers: [] }));
    checks.forget(({ code }) => /^(kafka|broker)-/.test(code));
    fill(outcome, findingList(findings), !findings.some(isError) && notice("ok", `Connected to ${count(brokers.length, "broker")}: `, brokers.map(({ address }) => address).join(", ")));
  }

  const areAlike = new Set(kafka.clients.map((client) => JSON.stringify({ ...client, name: "" }))).size === 1;
  const overrides = draft.keys().filter((key) => /^(producer|admin)\.override\./.test(key));
  return [
    card("The worker's connection",
      areAlike ? kafka.clients.slice(0, 1).map(connection) : kafka.clients.map((client) => [h("h3", {}, roles[client.name]), connection(client)]),
      overrides.length > 0 && notice("info", "This connector sets ", overrides.join(", "), ". The test uses that too."),
      placeSlot("kafka"),
      h("div", { class: "test" }, button("Test connection", test), outcome)),
    card("Delivery", facts([
      ["Guarantee", kafka.exactly_once ? "Exactly once" : "At least once"],
      ["Keys", h("code", {}, draft.get("key.converter") || kafka.key_converter)],
      ["Values", h("code", {}, draft.get("value.converter") || kafka.value_converter)],
      ["Cluster id", h("code", {}, kafka.cluster_id)],
    ])),
    hint(prose("These come from the worker's properties. To give this connector a login or a format of its own, set `producer.override.*` or `value.converter` under Parameters, Advanced.")),
  ];
}
