/** Reading the JSON schemas from which the forms are built. */

import { term } from "./texts";
import { asText, type Values } from "./values";

export type Schema = Values;

/** With its references followed, and "or null" turned into `nullable`. */
export function plain(schema: Schema, defs: Values): Schema {
  const { $ref, anyOf, ...rest } = schema;
  if ($ref) return { ...defs[$ref.split("/").at(-1)], description: undefined, ...rest };
  if (anyOf)
    return {
      ...plain(
        anyOf.find((each: Schema) => each.type !== "null"),
        defs,
      ),
      ...rest,
      nullable: true,
    };
  return schema;
}

const withoutNulls = (value: unknown) => JSON.parse(JSON.stringify(value, (_, each) => each ?? undefined));

/** A new value of this shape. */
export function blank(schema: Schema, defs: Values): any {
  const shape = plain(schema, defs);
  if (shape.default != null) return withoutNulls(shape.default);
  if (shape.discriminator) return { kind: "template", text: "" };
  if (!shape.properties) return shape.enum?.[0] ?? "";
  const needed = Object.entries<Schema>(shape.properties).filter(
    ([key, each]) => each.default != null || shape.required?.includes(key),
  );
  return Object.fromEntries(needed.map(([key, each]) => [key, blank(each, defs)]));
}

/** "maxTokens" and "not_equals" as people write them. */
export function title(key: string): string {
  const words = key.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replaceAll("_", " ");
  const english = words.charAt(0).toUpperCase() + words.slice(1);
  return term(english.replace(/\b(pr|qa)\b/i, (word) => word.toUpperCase()));
}

// The keys below these are the author's own names.
const NAMING = ["nodes", "edges", "inputs", "fields", "fallbacks"];

/** A field of a definition, from the keys that lead to it. */
export const place = (path: string[]) =>
  path.map((key, at) => (NAMING.includes(path[at - 1]) ? key : title(key))).join(" › ");

/** One line for each setting within a value. */
export function lines(value: unknown, path: string[] = []): string[] {
  if (value == null || value === "") return [];
  if (typeof value !== "object") return [path.length ? `${place(path)}: ${asText(value)}` : asText(value)];
  return Object.entries(value).flatMap(([key, each]) =>
    key === "position" ? [] : lines(each, [...path, key]),
  );
}
