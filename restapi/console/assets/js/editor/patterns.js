// @ts-check
// Lists of regular expressions, as table.include.list has them.

/** @param {string} name */
export const quote = (name) => name.replace(/[\\.+*?()|[\]{}^$,]/g, "\\$&");

/** @param {string} list */
export const split = (list) => (list.match(/(?:\\.|[^,])+/gs) ?? []).map((pattern) => pattern.trim()).filter(Boolean);

/**
 * Gives the one name that a pattern stands for, if it is as plain as that.
 * @param {string} pattern
 */
export function literal(pattern) {
  const name = pattern.replace(/\\(.)/gs, "$1");
  return quote(name) === pattern ? name : undefined;
}

/**
 * Is literal for a pattern that may leave its dots bare, as public.item does.
 * @param {string} pattern
 */
export const spelledName = (pattern) => literal(pattern.replace(/\\.|\./gs, (part) => (part === "." ? "\\." : part)));

/**
 * The worker reads Java's dialect. This gives nothing for what JavaScript refuses, or takes to mean something else.
 * @param {string} pattern
 */
function compile(pattern) {
  if (/\\|&&|\[[^\]]*\[|\[\^?\]/.test(pattern.replace(/\\[\W_dDwWsSbB]/g, "x"))) return undefined;
  try {
    return new RegExp(`^(?:${pattern})$`, "i");
  } catch {
    return undefined;
  }
}

/** @param {string} pattern */
export const isUnreadable = (pattern) => literal(pattern) === undefined && compile(pattern) === undefined;

/**
 * Compiles a list. An unreadable pattern matches nothing.
 * @param {string[]} patterns
 * @returns {(name: string) => boolean}
 */
export function matcher(patterns) {
  const names = new Set(patterns.map((pattern) => literal(pattern)?.toLowerCase()));
  const wide = patterns.filter((pattern) => literal(pattern) === undefined).flatMap((pattern) => compile(pattern) ?? []);
  return (name) => names.has(name.toLowerCase()) || wide.some((pattern) => pattern.test(name));
}

/**
 * Takes names out of a list. A pattern that matches one gives way to the others of all that it matches.
 * @param {string[]} patterns
 * @param {string[]} names
 * @param {() => string[]} all
 */
export function without(patterns, names, all) {
  const gone = new Set(names.map((name) => name.toLowerCase()));
  return patterns.flatMap((pattern) => {
    const name = literal(pattern);
    if (name !== undefined) return gone.has(name.toLowerCase()) ? [] : [pattern];
    const matches = matcher([pattern]);
    return names.some(matches) ? all().filter((other) => matches(other) && !gone.has(other.toLowerCase())).map(quote) : [pattern];
  });
}
