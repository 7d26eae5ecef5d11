/** An edge, drawn in straight lines that go round the nodes in its way. */

import { BaseEdge, type Edge, type EdgeProps, type Rect } from "@xyflow/react";

type Point = [x: number, y: number];

/** `lane` keeps edges to different nodes apart. `again` is for the edge that ends a pass of a repeat. */
export type RouteEdge = Edge<{ boxes: Rect[]; lane: number; again: boolean }>;

const STUB = 16;
const CLEARANCE = 4;
const LANE = 9;
const CORNER = 6;
/** How many heights are tried for leaving the source, and for coming to the target. */
const LEVELS = 3;

const crosses = ([ax, ay]: Point, [bx, by]: Point, { x, y, width, height }: Rect) =>
  Math.max(ax, bx) > x - CLEARANCE &&
  Math.min(ax, bx) < x + width + CLEARANCE &&
  Math.max(ay, by) > y - CLEARANCE &&
  Math.min(ay, by) < y + height + CLEARANCE;

/** Down from the source, across to a free lane, along it, and across to the target. The shortest such way. */
function route([sx, sy]: Point, [tx, ty]: Point, { boxes, lane, again }: RouteEdge["data"] & {}): Point[] {
  // A card that has grown may touch the next.
  if (!again && Math.abs(ty - sy) < STUB)
    return [
      [sx, sy],
      [tx, ty],
    ];
  const stub = ty > sy ? Math.min(STUB, (ty - sy) / 2) : STUB;
  const below = boxes.map(({ y, height }) => y + height + STUB).filter((y) => y > sy + stub);
  const above = boxes.map(({ y }) => y - STUB).filter((y) => y < ty - stub);
  const exits = [sy + stub, ...below.sort((a, b) => a - b)].slice(0, LEVELS);
  const entries = again ? [ty] : [ty - stub, ...above.sort((a, b) => b - a)].slice(0, LEVELS);
  const margin = STUB + lane * LANE;
  const detour = (x: number) => Math.abs(x - sx) + Math.abs(x - tx);
  const lanes = [sx, tx, ...boxes.flatMap(({ x, width }) => [x - margin, x + width + margin])]
    .filter((x) => !again || x < tx - CLEARANCE)
    .sort((a, b) => detour(a) - detour(b));
  const way = (exit: number, x: number, entry: number): Point[] => [
    [sx, exit],
    [x, exit],
    [x, entry],
    [tx, entry],
  ];
  const isClear = (points: Point[]) =>
    points.slice(1).every((point, at) => !boxes.some((box) => crosses(points[at], point, box)));
  for (const exit of exits)
    for (const entry of entries)
      for (const x of lanes)
        if (isClear(way(exit, x, entry))) return [[sx, sy], ...way(exit, x, entry), [tx, ty]];
  return [[sx, sy], ...way(exits[0], lanes[0] ?? tx, entries[0]), [tx, ty]];
}

function rounded(all: Point[]): string {
  const points = all.filter(([x, y], at) => !at || Math.hypot(x - all[at - 1][0], y - all[at - 1][1]) > 1);
  const towards = ([x, y]: Point, [nx, ny]: Point) => {
    const share = Math.min(CORNER / Math.hypot(nx - x, ny - y), 0.5);
    return [x + (nx - x) * share, y + (ny - y) * share];
  };
  const corners = points
    .slice(1, -1)
    .map((point, at) => `L${towards(point, points[at])} Q${point} ${towards(point, points[at + 2])}`);
  return `M${points[0]} ${corners.join(" ")} L${points.at(-1)}`;
}

export function Route({ sourceX, sourceY, targetX, targetY, markerEnd, data }: EdgeProps<RouteEdge>) {
  const path = rounded(route([sourceX, sourceY], [targetX, targetY], data!));
  return <BaseEdge path={path} markerEnd={markerEnd} strokeDasharray={data!.again ? "5 4" : undefined} />;
}
