// @ts-check

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3, maximumFractionDigits: 1, roundingPriority: "lessPrecision" });

/** @param {number} n */
export const number = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n);

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${compact(seconds)} s`;
  if (seconds < 3600) return `${compact(seconds / 60)} min`;
  return seconds < 172800 ? `${compact(seconds / 3600)} h` : `${compact(seconds / 86400)} days`;
}

/**
 * Gives the local time, with the date unless it is today's.
 * @param {string | number} when
 */
export function moment(when) {
  const date = new Date(when);
  const time = date.toLocaleTimeString("en-GB");
  return date.toDateString() === new Date().toDateString() ? time : `${date.toLocaleDateString("en-CA")} ${time}`;
}

/** @param {string} word */
export const capital = (word) => word.charAt(0).toUpperCase() + (word === word.toUpperCase() ? word.slice(1).toLowerCase() : word.slice(1));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
