/** The graph, drawn by React Flow. The definition is the only state that matters; this shows and edits it. */

import { Background, Controls, type Edge, MarkerType, type NodeChange, ReactFlow } from "@xyflow/react";
import { useRef, useState } from "react";
import type { Fault } from "./api";
import { Card, type CardNode } from "./Card";
import * as graph from "./graph";
import type { Step } from "./run";
import type { Change } from "./useDraft";
import { WayBack } from "./WayBack";

const NODE_TYPES = { card: Card };
const EDGE_TYPES = { back: WayBack };
export const FIT = { maxZoom: 1, padding: 0.18 };

interface Props {
  loop: graph.Definition;
  change: Change;
  faults: Fault[];
  steps: Step[];
  selected?: string;
  select: (id?: string) => void;
}

export function Canvas({ loop, change, faults, steps, selected, select }: Props) {
  const [sizes, setSizes] = useState(new Map<string, { width: number; height: number }>());
  const [selectedEdge, selectEdge] = useState<string>();
  const moves = useRef(0);

  const nodes = loop.nodes.map((node): CardNode => ({
    id: node.id,
    type: "card",
    position: node.position!,
    measured: sizes.get(node.id),
    selected: node.id === selected,
    ariaLabel: `${node.kind} node ${node.id}`,
    data: {
      node,
      faults: faults.filter((fault) => fault.node === node.id).map((fault) => fault.message),
      step: steps.findLast((step) => step.node === node.id),
    },
  }));
  const edges = loop.edges.map((edge): Edge & { pathOptions: object } => {
    const [from, to] = [edge.source, edge.target].map((id) => loop.nodes.find((node) => node.id === id));
    const goesRound = to?.kind === "repeat" && from && from.position!.y > to.position!.y;
    const passed = goesRound
      ? nodes.filter(({ position: { y } }) => y >= to.position!.y && y <= from.position!.y)
      : [];
    return {
      id: graph.edgeId(edge),
      source: edge.source,
      sourceHandle: edge.port,
      target: edge.target,
      targetHandle: goesRound ? "again" : "in",
      type: goesRound ? "back" : "smoothstep",
      data: { left: Math.min(...passed.map(({ position }) => position.x)) },
      pathOptions: { offset: 10 },
      markerEnd: { type: MarkerType.ArrowClosed, color: "var(--muted)" },
      selected: graph.edgeId(edge) === selectedEdge,
    };
  });

  const onNodesChange = (changes: NodeChange<CardNode>[]) => {
    const chosen = changes.filter((each) => each.type === "select");
    if (chosen.length) select(chosen.find((each) => each.selected)?.id);
    for (const each of changes) {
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
      onNodesChange={onNodesChange}
      onEdgesChange={(changes) =>
        selectEdge(changes.filter((each) => each.type === "select").find((each) => each.selected)?.id)
      }
      onConnect={({ source, sourceHandle, target }) =>
        change((old) => graph.connect(old, source, sourceHandle!, target))
      }
      isValidConnection={({ source, target }) => source !== target}
      onDelete={(gone) =>
        change((old) =>
          graph.remove(
            old,
            gone.nodes.map(({ id }) => id),
            gone.edges.map(({ id }) => id),
          ),
        )
      }
      deleteKeyCode={["Backspace", "Delete"]}
      multiSelectionKeyCode={null}
      selectionKeyCode={null}
      connectionRadius={40}
      colorMode="system"
      minZoom={0.15}
      fitView
      fitViewOptions={FIT}
    >
      <Background gap={20} />
      <Controls position="bottom-right" showInteractive={false} fitViewOptions={FIT} />
    </ReactFlow>
  );
}
