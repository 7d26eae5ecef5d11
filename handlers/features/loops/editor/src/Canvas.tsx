/** The graph, drawn by React Flow. The definition is the only state that matters; this shows and edits it. */

import { Background, Controls, type EdgeChange, MarkerType, type NodeChange, ReactFlow } from "@xyflow/react";
import { useEffect, useRef, useState } from "react";
import type { Fault } from "./api";
import { Card, type CardNode } from "./Card";
import * as graph from "./graph";
import { Route, type RouteEdge } from "./Route";
import type { Step } from "./run";
import { title } from "./schema";
import { t } from "./texts";
import type { Change } from "./useDraft";
import { useView } from "./useView";

const NODE_TYPES = { card: Card };
const EDGE_TYPES = { route: Route };
const LANES = 3;
const KEYS = t(
  "Press Enter to edit it, Space to select it, and then the arrows to move it or Delete to remove it.",
);
const LABELS = {
  "node.a11yDescription.default": KEYS,
  "node.a11yDescription.keyboardDisabled": KEYS,
  "node.a11yDescription.ariaLiveMessage": ({ x, y }: graph.Position) => t("Moved to {x}, {y}.", { x, y }),
  "controls.ariaLabel": t("View"),
  "controls.zoomIn.ariaLabel": t("Zoom in"),
  "controls.zoomOut.ariaLabel": t("Zoom out"),
  "controls.fitView.ariaLabel": t("Show all"),
};

interface Props {
  loop: graph.Definition;
  change: Change;
  faults: Fault[];
  steps: Step[];
  /** The id of a node or of an edge. */
  selected?: string;
  select: (id: string) => void;
  unselect: (id: string) => void;
  /** Go to a node's settings. */
  edit: (id: string) => void;
}

export function Canvas({ loop, change, faults, steps, selected, select, unselect, edit }: Props) {
  const [sizes, setSizes] = useState(new Map<string, { width: number; height: number }>());
  const moves = useRef(0);
  const view = useView();
  const nodeOf = (id?: string) => loop.nodes.find((node) => node.id === id);
  useEffect(() => {
    const node = nodeOf(selected);
    if (node) view.reveal(node.position!);
  }, [selected]);

  const nodes = loop.nodes.map((node): CardNode => ({
    id: node.id,
    type: "card",
    position: node.position!,
    measured: sizes.get(node.id),
    selected: node.id === selected,
    ariaLabel: `${title(node.action ?? node.kind)} ${node.id}`,
    data: {
      node,
      faults: faults.filter((fault) => fault.node === node.id).map((fault) => fault.message),
      step: steps.findLast((step) => step.node === node.id),
    },
  }));
  const boxes = nodes.map(({ id, position }) => ({ ...position, ...(sizes.get(id) ?? graph.NODE_SIZE) }));
  const edges = loop.edges.map((edge): RouteEdge => {
    const [from, to] = [nodeOf(edge.source), nodeOf(edge.target)];
    const again = to?.kind === "repeat" && !!from && from.position!.y > to.position!.y;
    return {
      id: graph.edgeId(edge),
      type: "route",
      source: edge.source,
      sourceHandle: edge.port,
      target: edge.target,
      targetHandle: again ? "again" : "in",
      ariaLabel: `${edge.source} → ${edge.target}`,
      data: { boxes, lane: loop.nodes.indexOf(to!) % LANES, again },
      markerEnd: { type: MarkerType.ArrowClosed, color: "var(--muted)" },
      selected: graph.edgeId(edge) === selected,
    };
  });

  const onChange = (changes: (NodeChange<CardNode> | EdgeChange<RouteEdge>)[]) => {
    for (const each of changes) {
      if (each.type === "select") (each.selected ? select : unselect)(each.id);
      if (each.type === "dimensions" && each.dimensions)
        setSizes((old) => new Map(old).set(each.id, each.dimensions!));
      if (each.type === "position" && each.position) {
        const position = { x: Math.round(each.position.x), y: Math.round(each.position.y) };
        change(
          (old) => graph.update(old, each.id, (node) => ({ ...node, position })),
          `move ${moves.current}`,
        );
        if (!each.dragging) moves.current++;
      }
    }
  };

  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      onInit={() => view.frame(loop)}
      onNodesChange={onChange}
      onEdgesChange={onChange}
      onNodeClick={(_, { id }) => select(id)}
      onKeyDown={(event) => {
        const id = event.key === "Enter" && (event.target as HTMLElement).dataset.id;
        if (!id) return;
        event.preventDefault();
        edit(id);
      }}
      onConnect={({ source, sourceHandle, target }) =>
        change((old) => graph.connect(old, source, sourceHandle!, target))
      }
      isValidConnection={({ source, target }) => source !== target}
      // The side panel's "go to" is the keyboard's way to an edge.
      edgesFocusable={false}
      deleteKeyCode={null}
      multiSelectionKeyCode={null}
      selectionKeyCode={null}
      panActivationKeyCode={null}
      panOnScroll
      connectionRadius={40}
      colorMode="system"
      minZoom={0.15}
      ariaLabelConfig={LABELS}
    >
      <Background gap={20} />
      <Controls position="bottom-right" showInteractive={false} fitViewOptions={{ maxZoom: 1 }} />
    </ReactFlow>
  );
}
