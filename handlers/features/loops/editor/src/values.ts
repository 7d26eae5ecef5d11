/** JSON values, and reading them from what people type. */

import { t } from "./texts";

export type Values = Record<string, any>;

export const isRecord = (value: unknown): value is Values =>
  !!value && typeof value === "object" && !Array.isArray(value);

const sorted = (_: string, value: unknown) =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

export const same = (a: unknown, b: unknown) => JSON.stringify(a, sorted) === JSON.stringify(b, sorted);

/** Names are the author's, and "constructor" is a fair one. */
export const own = (values: Values | undefined, key: string) =>
  values && Object.hasOwn(values, key) ? values[key] : undefined;

/** `undefined` removes the key. Any other value stays, 0 and "" too. */
export function withKey<T extends Values>(values: T, key: string, value: unknown): T {
  const copy: Values = { ...values, [key]: value };
  if (value === undefined) delete copy[key];
  return copy as T;
}

export const mapKeys = (values: Values, rename: (key: string) => string): Values =>
  Object.fromEntries(Object.entries(values).map(([key, each]) => [rename(key), each]));

export const asText = (value: unknown) =>
  typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");

/**
 * Text that is no value of its field. It stands in the value's place, so that it outlives a change of
 * selection or a reload, and nothing that holds one is sent to the bot.
 */
export interface Unreadable {
  $unreadable: string;
  advice: string;
}

export const isUnreadable = (value: unknown): value is Unreadable =>
  isRecord(value) && "$unreadable" in value;

/** Each unreadable text within a value, with the keys that lead to it. */
export function unreadableIn(value: unknown, path: string[] = []): [string[], Unreadable][] {
  if (isUnreadable(value)) return [[path, value]];
  if (!value || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, each]) => unreadableIn(each, [...path, key]));
}

/** Gives the value, `undefined` for an empty box, or an `Unreadable`. */
export type Reader = (text: string) => unknown;

const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// Beyond this, a number would be rounded to another.
const isExact = (number: number) => Math.abs(number) <= Number.MAX_SAFE_INTEGER;

/** `shape` is a JSON schema. A comma is refused, because 1,500 is 1500 to some and 1.5 to others. */
export function numberReader(shape: Values = {}): Reader {
  const { minimum: least = -Infinity, maximum: most = Infinity, exclusiveMinimum: floor = -Infinity } = shape;
  const whole = shape.type === "integer";
  const advice = [
    whole ? t("Write a whole number, with no commas.") : t("Write a number, with no commas."),
    Number.isFinite(least) && t("The least is {least}.", { least }),
    Number.isFinite(floor) && t("It must be over {floor}.", { floor }),
    Number.isFinite(most) && t("The most is {most}.", { most }),
  ];
  return (text) => {
    // A Chinese keyboard types full-width digits.
    const plain = text.replace(/[０-９．－]/g, (wide) => wide.normalize("NFKC")).trim();
    const number = Number(plain);
    if (!plain) return undefined;
    const fits = number >= least && number > floor && number <= most && (!whole || Number.isInteger(number));
    return DECIMAL.test(plain) && isExact(number) && fits
      ? number
      : { $unreadable: text, advice: advice.filter(Boolean).join(" ") };
  };
}

export function jsonReader(type?: "list" | "object"): Reader {
  const example = { list: '["a", "b"]', object: '{"name": "value"}', any: '"text", [1, 2]' }[type ?? "any"];
  const fits = { list: Array.isArray, object: isRecord, any: () => true }[type ?? "any"];
  return (text) => {
    if (!text.trim()) return undefined;
    let exact = true;
    try {
      const value = JSON.parse(text, (_, each) => {
        exact &&= typeof each !== "number" || isExact(each);
        return each;
      });
      if (exact && fits(value)) return value;
    } catch {
      // It is no JSON.
    }
    const advice = exact
      ? t("Write JSON, such as {example}.", { example })
      : t("Put so long a number in quotes.");
    return { $unreadable: text, advice };
  };
}
