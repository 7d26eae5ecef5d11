/** The edge that ends a pass of a repeat. It goes round the body, where a plain one would cut through it. */

import { BaseEdge, type Edge, type EdgeProps } from "@xyflow/react";

const GAP = 22;

/** `left` is the left side of the leftmost node on the way. */
export function WayBack({
  sourceX,
  sourceY,
  targetX,
  targetY,
  markerEnd,
  data,
}: EdgeProps<Edge<{ left: number }>>) {
  const [x, y] = [data!.left - 2 * GAP, sourceY + GAP];
  const path = `M${sourceX} ${sourceY} V${y - 5} q0 5 -5 5 H${x + 5} q-5 0 -5 -5 V${targetY + 5} q0 -5 5 -5 H${targetX}`;
  return <BaseEdge path={path} markerEnd={markerEnd} strokeDasharray="5 4" />;
}
