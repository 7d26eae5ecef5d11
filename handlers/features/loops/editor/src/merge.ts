/** Joins two people's edits of one draft, field by field. */

import { type Definition, edgeId, type LoopEdge, renameInputs, renameNodes, spreadOut } from "./graph";
import { commonNames, INPUTS, NODES } from "./identity";
import { isRecord, isUnreadable, own, same, type Values, withKey } from "./values";

/** A field that both changed. `undefined` stands for its removal. */
export interface Clash {
  path: string[];
  mine: unknown;
  theirs: unknown;
}

const by = <T>(list: T[], key: (each: T) => string) =>
  Object.fromEntries(list.map((each) => [key(each), each]));

/** With its lists as objects, so that their items are found by name. */
const keyed = (loop: Definition) => ({
  ...loop,
  inputs: by(loop.inputs, ({ name }) => name),
  nodes: by(loop.nodes, ({ id }) => id),
  edges: by(loop.edges, edgeId),
});

const unkeyed = ({ inputs, nodes, edges, ...rest }: Values): Definition => ({
  ...rest,
  inputs: Object.values(inputs),
  nodes: Object.values(nodes),
  edges: Object.values<LoopEdge>(edges).filter(
    ({ source, target }) => own(nodes, source) && own(nodes, target),
  ),
});

/** Where both changed the same field, mine is kept and the clash is listed. */
export function merge(base: Definition, mine: Definition, theirs: Definition) {
  const [nodes, inputs] = [NODES, INPUTS].map((part) => commonNames(part, base, mine, theirs));
  const named = (loop: Definition, side: "base" | "mine" | "theirs") =>
    keyed(renameInputs(renameNodes(loop, nodes[side]), inputs[side]));
  const clashes: Clash[] = [];
  const join = (was: any, my: any, their: any, path: string[]): any => {
    if (same(was, my)) return their;
    if (same(was, their) || same(my, their) || (path.length === 3 && path[2] === "position")) return my;
    const joinable = [my, their].every((each) => isRecord(each) && !isUnreadable(each));
    if (!joinable || (typeof my.kind === "string" && my.kind !== their.kind)) {
      clashes.push({ path, mine: my, theirs: their });
      return my;
    }
    const entries = Object.keys({ ...their, ...my }).map((key) => [
      key,
      join(isRecord(was) ? own(was, key) : undefined, own(my, key), own(their, key), [...path, key]),
    ]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  const joined = join(named(base, "base"), named(mine, "mine"), named(theirs, "theirs"), []);
  for (const [id, other] of nodes.disputed)
    clashes.push({ path: ["nodes", id, "id"], mine: id, theirs: other });
  for (const [name, other] of inputs.disputed)
    clashes.push({ path: ["inputs", name, "name"], mine: name, theirs: other });
  return { loop: spreadOut(unkeyed(joined)), clashes };
}

/** The draft with their side of a clash. If the field's node has gone since, it stays as it is. */
export function preferTheirs(loop: Definition, { path, theirs }: Clash): Definition {
  const [part, name, field] = path;
  const whole: Values = keyed(loop);
  if (path.length === 3 && field === { nodes: "id", inputs: "name" }[part]) {
    const rename = part === "nodes" ? renameNodes : renameInputs;
    return own(whole[part], theirs as string) ? loop : rename(loop, new Map([[name, theirs as string]]));
  }
  const put = (values: any, [key, ...rest]: string[]): unknown =>
    isRecord(values) ? withKey(values, key, rest.length ? put(own(values, key), rest) : theirs) : values;
  return unkeyed(put(whole, path) as Values);
}
