// @ts-check
import * as api from "./api.js";
import { messageOf } from "./format.js";
import { poll } from "./poll.js";

/** @typedef {{at: number, rate: number, lag: number}} Sample at is in milliseconds, rate in records a second, lag in seconds */

const pause = 1500;

/** How long samples are kept, in milliseconds. */
const memory = 5 * 60_000;

/** A Monitor follows the cluster for all pages, so that plots go on from one to the next. */
export class Monitor {
  /** @type {Api.Overview | undefined} */
  overview;
  /** Why the latest call has failed, if it has. */
  error = "";
  /** @type {Sample[]} */
  total = [];
  /** @type {Map<string, Sample[]>} */
  #samples = new Map();
  /** @type {{at: number, connectors: Map<string, Api.Connector>} | undefined} */
  #before;
  #asked = 0;
  #answered = 0;
  #events = new EventTarget();

  start() {
    poll(new AbortController().signal, pause, () => this.refresh(), () => {});
  }

  /** Asks now. It does not fail: see error. */
  async refresh() {
    const turn = ++this.#asked;
    const answer = await api.overview().catch(messageOf);
    if (turn < this.#answered) return;
    this.#answered = turn;
    this.error = typeof answer === "string" ? answer : "";
    if (typeof answer !== "string") {
      this.overview = answer;
      this.#sample(answer.connectors, Date.now());
    }
    this.#events.dispatchEvent(new Event("change"));
  }

  /**
   * Calls draw now, and after each answer until the signal ends it.
   * @param {AbortSignal} signal
   * @param {() => void} draw
   */
  watch(signal, draw) {
    this.#events.addEventListener("change", draw, { signal });
    draw();
  }

  /** @param {string} name */
  connector(name) {
    return this.overview?.connectors.find((connector) => connector.name === name);
  }

  /** @param {string} name */
  samplesOf(name) {
    return this.#samples.get(name) ?? [];
  }

  /**
   * @param {Api.Connector[]} connectors
   * @param {number} at
   */
  #sample(connectors, at) {
    const before = this.#before;
    if (before && at - before.at < pause / 2) return; // too short for a steady rate
    this.#before = { at, connectors: new Map(connectors.map((connector) => [connector.name, connector])) };
    if (!before) return;

    /** @type {(samples: Sample[], next: Sample) => Sample[]} */
    const extend = (samples, next) => [...samples.filter((sample) => at - sample.at <= memory), next];
    const sum = { at, rate: 0, lag: 0 };
    this.#samples = new Map(connectors.map((connector) => {
      const next = { at, rate: rateOf(connector, before.connectors.get(connector.name)), lag: lagOf(connector) };
      sum.rate += next.rate;
      sum.lag = Math.max(sum.lag, next.lag);
      return [connector.name, extend(this.samplesOf(connector.name), next)];
    }));
    this.total = extend(this.total, sum);
  }
}

/** @param {Api.Connector} connector */
export const lagOf = ({ tasks }) => Math.max(0, ...tasks.map(({ progress }) => progress?.lag_seconds ?? 0));

/**
 * Takes counts and times from the task's own worker. A task that has started since counts from 0.
 * @param {Api.Connector} now
 * @param {Api.Connector} [before]
 */
function rateOf(now, before) {
  let rate = 0;
  for (const { id, progress } of now.tasks) {
    if (!progress) continue;
    const earlier = before?.tasks.find((task) => task.id === id)?.progress;
    const from = earlier?.started === progress.started ? earlier : { at: progress.started, records: 0 };
    if (progress.at > from.at) rate += (1000 * (progress.records - from.records)) / (progress.at - from.at);
  }
  return rate;
}
