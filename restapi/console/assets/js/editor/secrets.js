// @ts-check
// The worker masks what it has stored. This masks what has been typed or pasted, by the same signs.

/** Stands for a password. Sent to the worker, it means the stored one. */
export const mask = "********";

const secretName = /(password|passwd|secret|secret\.?(access\.?)?key|token|sasl\.jaas\.config|ssl\.keystore\.key|basic\.auth\.user\.info)$|\.with\.salt\.|request\.header\./i;
const withLogin = /:\/\/[^/@,]*:[^/,]*@/;
const reference = /^\$\{[^}]+\}$/;

/** @type {(key: string, definition?: Api.Setting) => boolean} */
export const isSecret = (key, definition) => definition?.type === "PASSWORD" || secretName.test(key);

/**
 * A reference such as ${env:PASSWORD} gives nothing away, and is shown.
 * @param {string} key
 * @param {string} value
 * @param {Api.Setting} [definition]
 */
export function mustHide(key, value, definition) {
  return value === mask || (value !== "" && !reference.test(value) && (isSecret(key, definition) || withLogin.test(value)));
}
