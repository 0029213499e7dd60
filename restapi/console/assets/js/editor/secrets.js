// @ts-check
// The worker masks what it has stored. This masks what has been typed or pasted, by the same signs.

/** Stands for a password. Sent to the worker, it means the stored one. */
export const mask = "********";

const words = "password|passwd|pwd|passphrase|secret|token|(api|client|private|secret|secret[._-]?access)[._-]?key";
const secretName = new RegExp(String.raw`(${words}|sasl\.jaas\.config|ssl\.keystore\.key|basic\.auth\.user\.info|notification\.http\.url)$|request\.header\.`, "i");
const withLogin = new RegExp(String.raw`://[^/@,]*:[^/,]*@|(^|[?&;])\s*[\w.-]*(${words})\s*=`, "i");
/** These keys end in a salt, or in the name of a table or a column. Their values are no secrets. */
const aboutData = /^(rules|column\.mask\.hash|snapshot\.select\.statement\.overrides)\./;
const reference = /^\$\{[^}]+\}$/;

/** @type {(key: string, definition?: Api.Setting) => boolean} */
export const isSecret = (key, definition) => definition?.type === "PASSWORD" || (secretName.test(key) && !aboutData.test(key));

/**
 * A reference such as ${env:PASSWORD} gives nothing away, and is shown.
 * @param {string} key
 * @param {string} value
 * @param {Api.Setting} [definition]
 */
export function mustHide(key, value, definition) {
  if (aboutData.test(key)) return false;
  return value === mask || (value !== "" && !reference.test(value) && (isSecret(key, definition) || withLogin.test(value)));
}
