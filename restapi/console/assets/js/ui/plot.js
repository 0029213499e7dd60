// @ts-check
import { h, svg } from "../lib/dom.js";
import { compact, duration } from "../lib/format.js";

/** @import { Sample } from "../lib/monitor.js" */
/** @typedef {"rate" | "lag"} Measure */

const [width, height] = [600, 100];
const shortestSpan = 30_000;
/** Across a longer gap, as when the page was hidden, no line is drawn. */
const longestGap = 20_000;

/**
 * Rounds up to 1, 2 or 5 times a power of ten.
 * @param {number} n
 */
function ceiling(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * ([1, 2, 5].find((step) => n <= step * power) ?? 10);
}

/**
 * @param {Sample[]} samples
 * @param {Measure} measure
 */
function trace(samples, measure) {
  const end = samples.at(-1)?.at ?? 0;
  const span = Math.max(shortestSpan, end - (samples[0]?.at ?? 0));
  const top = ceiling(Math.max(measure === "rate" ? 1 : 0.1, ...samples.map((sample) => sample[measure])));
  /** @type {[string, string][][]} */
  const runs = [];
  samples.forEach((sample, i) => {
    if (sample.at - (samples[i - 1]?.at ?? -Infinity) > longestGap) runs.push([]);
    runs.at(-1)?.push([(width * (1 - (end - sample.at) / span)).toFixed(1), (height * (1 - sample[measure] / top)).toFixed(1)]);
  });
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { class: "area", d: runs.map((run) => `M${run.join("L")}V${height}H${run[0]?.[0]}z`).join("") }),
    svg("path", { class: "line", d: runs.map((run) => `M${run.join("L")}`).join("") }));
  return { picture, span, top };
}

/** @param {Sample[]} samples */
export const sparkline = (samples) => h("span", { class: "spark rate" }, trace(samples.slice(-40), "rate").picture);

/**
 * @param {Sample[]} samples
 * @param {Measure} measure
 * @param {string} title
 */
function plot(samples, measure, title) {
  const format = measure === "rate" ? compact : duration;
  const { picture, span, top } = trace(samples, measure);
  const now = samples.at(-1)?.[measure];
  return h("figure", { class: `card plot ${measure}` },
    h("figcaption", {}, h("span", { class: "hint" }, title), h("strong", {}, now === undefined ? "–" : format(now))),
    h("div", { class: "canvas" }, h("span", {}, format(top)), picture),
    h("div", { class: "axis" }, h("span", {}, `${duration(Math.round(span / 1000))} ago`), h("span", {}, "now")));
}

/**
 * @param {Sample[]} samples
 * @param {string} lagTitle
 */
export const plots = (samples, lagTitle) => [plot(samples, "rate", "Records a second"), plot(samples, "lag", lagTitle)];
