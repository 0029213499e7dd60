// @ts-check

/**
 * Parses JSON, and keeps the digits of each number that a float would change, such as
 * a bigint key. Those come as raw JSON, which JSON.stringify writes as it was.
 * @param {string} text
 * @returns {Json}
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  function keepDigits(_key, value, context) {
    if (typeof value !== "number") return value;
    if (JSON.rawJSON && context?.source) return context.source === String(value) ? value : JSON.rawJSON(context.source);
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError("This browser would round a 64-bit number here. Use a newer one.");
    return value;
  }
  return JSON.parse(text, keepDigits);
}

/**
 * @param {Json | undefined} value
 * @returns {value is JsonObject}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);
}

/**
 * Gives a string as it is, and all else as JSON.
 * @param {Json} value
 */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));
