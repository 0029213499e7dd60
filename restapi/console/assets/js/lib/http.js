// @ts-check
import { isObject, parseExactly } from "./json.js";

// The API is one level above the page, also behind a proxy's prefix. fetch refuses an address with a login in it.
const root = new URL("..", location.origin + location.pathname);

const patience = 95_000; // the worker gives up after 90 s

/** An ApiError is a call that has failed. Its status is 0 if no answer came. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {string} [setting] the one that is the cause
   */
  constructor(status, message, setting) {
    super(message);
    this.status = status;
    this.setting = setting;
  }
}

/** @type {(error: unknown, ...statuses: number[]) => boolean} */
export const hasStatus = (error, ...statuses) => error instanceof ApiError && statuses.includes(error.status);

/**
 * @template Reply
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, exact?: boolean, timeout?: number}} [options] exact is for a reply that may hold 64-bit numbers
 * @returns {Promise<Reply>}
 */
export async function call(method, path, { body, exact, timeout = patience } = {}) {
  let response, text;
  try {
    response = await fetch(new URL(path, root), {
      method,
      cache: "no-store",
      signal: AbortSignal.timeout(timeout),
      headers: body === undefined ? {} : { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, `The worker at ${root.host} does not answer.${method === "GET" ? "" : " It may have done this all the same."}`);
  }
  if (!response.ok) throw refusal(response, text);
  return /** @type {Reply} */ (exact ? parseExactly(text) : JSON.parse(text || "null"));
}

/**
 * @param {Response} response
 * @param {string} text
 */
function refusal(response, text) {
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const body = isJson ? parseExactly(text) : null;
  if (!isObject(body) || typeof body.message !== "string") return new ApiError(response.status, `The answer was ${response.status} ${response.statusText}`);
  return new ApiError(response.status, body.message, typeof body.setting === "string" ? body.setting : undefined);
}
