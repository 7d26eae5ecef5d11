/** Which part of the graph the canvas shows. */

import { useReactFlow, useStoreApi } from "@xyflow/react";
import { type Definition, NODE_SIZE, type Position } from "./graph";

/** Below this the text is hard to read, so a larger graph is scrolled and not shrunk. */
const READABLE_ZOOM = 0.88;
const MARGIN = { x: 50, y: 24 };

export function useView() {
  const [flow, store] = [useReactFlow(), useStoreApi()];

  /** Shows the whole graph if that can be read, and otherwise its start. */
  function frame({ nodes }: Definition) {
    if (!nodes.length) return;
    const { width, height } = store.getState();
    const [xs, ys] = [nodes.map((node) => node.position!.x), nodes.map((node) => node.position!.y)];
    const [left, top] = [Math.min(...xs) - MARGIN.x, Math.min(...ys) - MARGIN.y];
    const wide = Math.max(...xs) + NODE_SIZE.width + MARGIN.x - left;
    const tall = Math.max(...ys) + NODE_SIZE.height + MARGIN.y - top;
    const zoom = Math.max(READABLE_ZOOM, Math.min(1, width / wide, height / tall));
    const start = (nodes.find(({ kind }) => kind === "input") ?? nodes[0]).position!;
    const fits = wide * zoom <= width + 1;
    const middle = fits ? left + wide / 2 : start.x + NODE_SIZE.width / 2;
    flow.setViewport({ zoom, x: width / 2 - middle * zoom, y: -top * zoom });
  }

  /** Brings a node into view, unless its middle is there already. */
  function reveal(position: Position) {
    const { width, height } = store.getState();
    const { x, y, zoom } = flow.getViewport();
    const middle = { x: position.x + NODE_SIZE.width / 2, y: position.y + NODE_SIZE.height / 2 };
    const [across, down] = [middle.x * zoom + x, middle.y * zoom + y];
    if (across < 0 || across > width || down < 0 || down > height)
      flow.setCenter(middle.x, middle.y, { zoom });
  }

  return { frame, reveal };
}
