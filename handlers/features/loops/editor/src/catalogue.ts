/** What a loop can be drawn from, as `capabilities` tells it. */

import { createContext, useContext } from "react";
import { call } from "./api";
import type { Choice } from "./Chooser";
import { type Definition, type LoopNode, upstream } from "./graph";
import { blank, type Schema, title } from "./schema";
import { term } from "./texts";
import type { Values } from "./values";

type Types = Record<string, string>;

export interface Catalogue {
  definition: Schema;
  defs: Values;
  kinds: Record<string, { about: string; ports: string[]; outputs: Types; schema: Schema }>;
  actions: Record<string, { about: string; required: Types; optional: Types; outputs: Types }>;
}

export const CatalogueContext = createContext<Catalogue>(null!);
export const useCatalogue = () => useContext(CatalogueContext);

export async function loadCatalogue(): Promise<Catalogue> {
  const { definition, nodes, actions } = await call<Values>("capabilities");
  return { definition, defs: definition.$defs, kinds: nodes, actions };
}

/** Each kind of node, with each action as a choice of its own. */
export function choices({ kinds, actions, defs }: Catalogue): Choice<LoopNode>[] {
  return Object.entries(kinds).flatMap(([kind, { about, schema }]): Choice<LoopNode>[] => {
    const maps = Object.entries<Schema>(schema.properties).filter(([, each]) => each.patternProperties);
    const node = { ...Object.fromEntries(maps.map(([key]) => [key, {}])), ...blank(schema, defs), id: kind };
    if (kind !== "action") return [{ name: title(kind), alias: kind, about: term(about), kind, value: node }];
    return Object.entries(actions).map(([action, { about, required }]) => {
      const empty = (type: string) =>
        type === "text" ? { kind: "template", text: "" } : { kind: "ref", path: "" };
      const given = Object.fromEntries(Object.entries(required).map(([name, type]) => [name, empty(type)]));
      const value = { ...node, id: action, action, arguments: given };
      return { name: title(action), alias: action, about: term(about), kind, value };
    });
  });
}

/** The values that a node can be bound to: types by path. */
export function offeredTo(catalogue: Catalogue, loop: Definition, node: LoopNode): Types {
  const below = (root: string, types: Types = {}) =>
    Object.entries(types).map(([name, type]) => [`${root}.${name}`, type]);
  return Object.fromEntries([
    ...loop.inputs.map(({ name, type }) => [`inputs.${name}`, type]),
    ...upstream(loop, node.id).flatMap((each) => [
      ...below(each.id, (each.action ? catalogue.actions[each.action] : catalogue.kinds[each.kind]).outputs),
      ...below(`${each.id}.data`, each.fields),
    ]),
  ]);
}
