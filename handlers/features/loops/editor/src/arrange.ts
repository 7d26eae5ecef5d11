/** Lays a graph out from top to bottom. */

import dagre from "@dagrejs/dagre";
import { type Definition, NODE_SIZE, targetOf, upstream } from "./graph";

/** Between rows. It leaves room for a fault or an output on the node. */
export const GAP = 84;
const LEFT_PORTS = ["true", "approved", "body"];

/** Such an edge is drawn round the side, and takes no part in the layout. */
function endsPass(loop: Definition, source: string, target: string): boolean {
  const body = targetOf(loop, target, "body");
  if (!body) return false;
  // With the way in cut, only what lies in or after the body has the body before it.
  const edges = loop.edges.filter((edge) => edge.source !== target && edge.target !== target);
  return body === source || upstream({ ...loop, edges }, source).some(({ id }) => id === body);
}

export function arrange(loop: Definition): Definition {
  const graph = new dagre.graphlib.Graph().setGraph({ ranksep: GAP, nodesep: 50 });
  // Prefixed, since dagre keeps nodes in plain objects and "constructor" is a fair id.
  const key = (id: string) => `node ${id}`;
  const ids = loop.nodes.map((node) => node.id);
  const startFirst = loop.nodes.toSorted((a, b) => Number(b.kind === "input") - Number(a.kind === "input"));
  for (const { id } of startFirst) graph.setNode(key(id), { ...NODE_SIZE });
  const leftFirst = loop.edges.toSorted(
    (a, b) => Number(LEFT_PORTS.includes(b.port)) - Number(LEFT_PORTS.includes(a.port)),
  );
  for (const { source, target } of leftFirst) {
    if (ids.includes(source) && ids.includes(target) && !endsPass(loop, source, target))
      graph.setEdge(key(source), key(target), {});
  }
  // Ways out keep the order of their ports, so that they don't cross.
  dagre.layout(graph, { disableOptimalOrderHeuristic: true });
  const nodes = loop.nodes.map((node) => {
    const { x, y } = graph.node(key(node.id));
    return { ...node, position: { x: Math.round(x), y: Math.round(y) } };
  });
  return { ...loop, nodes };
}

/** A loop written by an agent or in JSON has no positions. */
export const placed = (loop: Definition) =>
  loop.nodes.every((node) => node.position) ? loop : arrange(loop);
