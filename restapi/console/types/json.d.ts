type Json = string | number | boolean | null | Json[] | JsonObject;

interface JsonObject {
  [name: string]: Json;
}

// Older browsers lack these, and TypeScript's library does not have them yet.
interface JSON {
  rawJSON?(text: string): unknown;
  isRawJSON?(value: unknown): boolean;
}
