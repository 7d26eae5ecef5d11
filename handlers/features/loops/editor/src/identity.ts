/** Telling which nodes and inputs of two people's drafts are the same ones, whatever they are called. */

import { type Definition, freeName, type LoopNode, type Names } from "./graph";
import { same, type Values } from "./values";

/** The nodes or the inputs of a definition. */
export interface Part {
  names: (loop: Definition) => string[];
  /** What speaks for two of them being the same one. Each fact that they share counts once. */
  facts: (loop: Definition, name: string) => unknown[];
  /** What one can't change without becoming another. */
  kind: (loop: Definition, name: string) => unknown;
}

const nodeOf = (loop: Definition, id: string) => loop.nodes.find((node) => node.id === id)!;
const settingsOf = ({ id: _, position: __, ...settings }: LoopNode) => settings;
const unlessEmpty = (list: unknown[]) => (list.length ? list.sort() : undefined);

export const NODES: Part = {
  names: (loop) => loop.nodes.map(({ id }) => id),
  facts: (loop, id) => [
    settingsOf(nodeOf(loop, id)),
    unlessEmpty(
      loop.edges.filter(({ target }) => target === id).map((edge) => `${edge.source}:${edge.port}`),
    ),
    unlessEmpty(
      loop.edges.filter(({ source }) => source === id).map((edge) => `${edge.port}:${edge.target}`),
    ),
    nodeOf(loop, id).position,
  ],
  kind: (loop, id) => [nodeOf(loop, id).kind, nodeOf(loop, id).action],
};

export const INPUTS: Part = {
  names: (loop) => loop.inputs.map(({ name }) => name),
  facts(loop, name) {
    const index = loop.inputs.findIndex((each) => each.name === name);
    const { name: _, ...settings }: Values = loop.inputs[index];
    return [settings, index];
  },
  kind: () => "input",
};

/** New names by old: each that is gone, with the most alike of those that are new. */
function renames(part: Part, base: Definition, side: Definition): Names {
  const [before, after] = [part.names(base), part.names(side)];
  const likeness = (old: string, fresh: string) => {
    if (!same(part.kind(base, old), part.kind(side, fresh))) return 0;
    const facts = part.facts(side, fresh);
    return part.facts(base, old).filter((fact, at) => fact !== undefined && same(fact, facts[at])).length;
  };
  const added = after.filter((name) => !before.includes(name));
  const pairs = before
    .filter((name) => !after.includes(name))
    .flatMap((old) => added.map((fresh) => ({ old, fresh, likeness: likeness(old, fresh) })));
  const found: Names = new Map();
  for (const { old, fresh, likeness } of pairs.sort((a, b) => b.likeness - a.likeness))
    if (likeness && !found.has(old) && ![...found.values()].includes(fresh)) found.set(old, fresh);
  return found;
}

/**
 * Gives each one a single name, as renamings for the three drafts. Two that were added under one name get a
 * name each, unless they are alike in every way. `disputed` has their name for each that both renamed.
 */
export function commonNames(part: Part, base: Definition, mine: Definition, theirs: Definition) {
  const [byMe, byThem] = [mine, theirs].map((side) => renames(part, base, side));
  const names = { base: new Map(), mine: new Map(), theirs: new Map(), disputed: new Map() } satisfies Record<
    string,
    Names
  >;
  const taken: string[] = [];
  const all = [base, mine, theirs].flatMap(part.names);
  const claim = (name: string) => {
    taken.push(taken.includes(name) ? freeName(name, [...taken, ...all]) : name);
    return taken.at(-1)!;
  };
  for (const old of part.names(base)) {
    const name = claim(byMe.get(old) ?? byThem.get(old) ?? old);
    names.base.set(old, name);
    names.mine.set(byMe.get(old) ?? old, name);
    names.theirs.set(byThem.get(old) ?? old, name);
    if (byMe.has(old) && byThem.has(old) && byMe.get(old) !== byThem.get(old))
      names.disputed.set(name, byThem.get(old));
  }
  const addedByThem = part.names(theirs).filter((name) => !names.theirs.has(name));
  for (const name of addedByThem) names.theirs.set(name, claim(name));
  for (const name of part.names(mine).filter((each) => !names.mine.has(each))) {
    const isTwin = addedByThem.includes(name) && same(part.facts(mine, name), part.facts(theirs, name));
    names.mine.set(name, isTwin ? names.theirs.get(name) : claim(name));
  }
  return names;
}
