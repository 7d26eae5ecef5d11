/** A definition, and the edits that can be made to it. Each gives a new one. */

import { isRecord, mapKeys, type Values } from "./values";

/** New names by old. */
export type Names = Map<string, string>;

export interface Position {
  x: number;
  y: number;
}

export interface LoopNode extends Values {
  id: string;
  kind: string;
  position?: Position;
}

export interface LoopEdge {
  source: string;
  port: string;
  target: string;
}

export interface Definition extends Values {
  inputs: { name: string; type: string; about?: string; required?: boolean; default?: unknown }[];
  nodes: LoopNode[];
  edges: LoopEdge[];
}

export const NAME = /^[A-Za-z][\w-]{0,63}$/;
export const PLACEHOLDER = /(?<=\{\{ *)[A-Za-z][\w.-]*(?= *\}\})/g;
export const NODE_SIZE = { width: 230, height: 76 };

/** A port has one edge, so the two name it. */
export const edgeId = (edge: { source: string; port: string }) => `${edge.source}:${edge.port}`;

export const targetOf = (loop: Definition, source: string, port: string) =>
  loop.edges.find((edge) => edge.source === source && edge.port === port)?.target;

export function freeName(stem: string, taken: string[]): string {
  const base = stem.replace(/_\d+$/, "").slice(0, 58);
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base}_${number}`;
  return name;
}

export const takenIds = (loop: Definition) => ["inputs", ...loop.nodes.map((node) => node.id)];

/** Adds the node where it asks to be, or as far to the right of that as it takes to cover no other. */
export function add(loop: Definition, node: LoopNode): Definition {
  const position = { x: 0, y: 0, ...node.position };
  const covered = ({ position: other }: LoopNode) =>
    other &&
    Math.abs(other.x - position.x) < NODE_SIZE.width &&
    Math.abs(other.y - position.y) < NODE_SIZE.height;
  while (loop.nodes.some(covered)) position.x += NODE_SIZE.width + 40;
  return { ...loop, nodes: [...loop.nodes, { ...node, position }] };
}

/** Moves aside each node that lies right on an earlier one, as two people's new nodes can. */
export function spreadOut(loop: Definition): Definition {
  const isOn = (a: LoopNode, b: LoopNode) =>
    a.position?.x === b.position?.x && a.position?.y === b.position?.y;
  const hidden = loop.nodes.filter((node, at) => loop.nodes.slice(0, at).some((other) => isOn(node, other)));
  return hidden.reduce(add, { ...loop, nodes: loop.nodes.filter((node) => !hidden.includes(node)) });
}

export const update = (loop: Definition, id: string, patch: (node: LoopNode) => LoopNode): Definition => ({
  ...loop,
  nodes: loop.nodes.map((node) => (node.id === id ? patch(node) : node)),
});

export function connect(loop: Definition, source: string, port: string, target?: string): Definition {
  const others = loop.edges.filter((edge) => edgeId(edge) !== edgeId({ source, port }));
  return { ...loop, edges: target ? [...others, { source, target, port }] : others };
}

export const remove = (loop: Definition, nodes: string[], edges: string[] = []): Definition => ({
  ...loop,
  nodes: loop.nodes.filter((node) => !nodes.includes(node.id)),
  edges: loop.edges.filter(
    (edge) => !edges.includes(edgeId(edge)) && !nodes.includes(edge.source) && !nodes.includes(edge.target),
  ),
});

/** Points every binding below `prefix`, such as "inputs.", at the new name of what it reads. */
export function rebind(loop: Definition, prefix: string, names: Names): Definition {
  const path = (whole: string) =>
    whole.startsWith(prefix)
      ? prefix + whole.slice(prefix.length).replace(/^[^.]+/, (name) => names.get(name) ?? name)
      : whole;
  const follow = (value: any): any => {
    if (!isRecord(value) || value.kind === "literal") return value;
    if (value.kind === "ref") return { ...value, path: path(value.path) };
    if (value.kind === "template") {
      const fallbacks = value.fallbacks && { fallbacks: mapKeys(value.fallbacks, path) };
      return { ...value, text: value.text.replace(PLACEHOLDER, path), ...fallbacks };
    }
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, follow(each)]));
  };
  return { ...loop, nodes: loop.nodes.map(follow) };
}

/** Edges and bindings follow a node to its new id. */
export function renameNodes(loop: Definition, names: Names): Definition {
  const id = (name: string) => names.get(name) ?? name;
  return {
    ...loop,
    nodes: rebind(loop, "", names).nodes.map((node) => ({ ...node, id: id(node.id) })),
    edges: loop.edges.map((edge) => ({ ...edge, source: id(edge.source), target: id(edge.target) })),
  };
}

/** Bindings and the schedule follow an input to its new name. */
export function renameInputs(loop: Definition, names: Names): Definition {
  const name = (old: string) => names.get(old) ?? old;
  const { schedule } = loop;
  return {
    ...rebind(loop, "inputs.", names),
    inputs: loop.inputs.map((input) => ({ ...input, name: name(input.name) })),
    ...(schedule?.inputs && { schedule: { ...schedule, inputs: mapKeys(schedule.inputs, name) } }),
  };
}

/** The nodes from which a run can come to this one. */
export function upstream(loop: Definition, id: string): LoopNode[] {
  const found = new Set<string>();
  const todo = [id];
  for (const target of todo) {
    for (const { source } of loop.edges.filter((edge) => edge.target === target)) {
      if (!found.has(source)) todo.push(source);
      found.add(source);
    }
  }
  return loop.nodes.filter((node) => found.has(node.id));
}
