/** Joins two people's edits of one draft, setting by setting. */

import { type Definition, edgeId, type Values } from "./graph";

const isRecord = (value: unknown): value is Values =>
  !!value && typeof value === "object" && !Array.isArray(value);

const sorted = (_: string, value: unknown) =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

export const same = (a: unknown, b: unknown) => JSON.stringify(a, sorted) === JSON.stringify(b, sorted);

const keyed = (loop: Definition) => ({
  ...loop,
  nodes: Object.fromEntries(loop.nodes.map((node) => [node.id, node])),
  edges: Object.fromEntries(loop.edges.map((edge) => [edgeId(edge), edge])),
});

export interface Clash {
  path: string;
  theirs: unknown;
}

/** Where both changed the same thing, mine is kept and theirs is listed. */
export function merge(
  base: Definition,
  mine: Definition,
  theirs: Definition,
): { loop: Definition; clashes: Clash[] } {
  const clashes: Clash[] = [];
  const join = (was: any, my: any, their: any, path: string[]): any => {
    if (same(was, my)) return their;
    if (same(was, their) || same(my, their) || path.at(-1) === "position") return my;
    const alike = [was, my, their].every(isRecord) && (path.length === 1 || my.kind === their.kind);
    if (!alike) {
      clashes.push({ path: path.join("."), theirs: their });
      return my;
    }
    const keys = Object.keys({ ...my, ...their });
    const entries = keys.map((key) => [key, join(was[key], my[key], their[key], [...path, key])]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  const joined = join(keyed(base), keyed(mine), keyed(theirs), []);
  const edges = Object.values<any>(joined.edges).filter(
    (edge) => edge.source in joined.nodes && edge.target in joined.nodes,
  );
  return { loop: { ...joined, nodes: Object.values(joined.nodes), edges }, clashes };
}
