/** A node as it is drawn. */

import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { useCatalogue } from "./catalogue";
import type { LoopNode } from "./graph";
import { type Step, tone } from "./run";
import { title } from "./schema";
import { t } from "./texts";
import { asText } from "./values";

export type CardNode = Node<{ node: LoopNode; faults: string[]; step?: Step }>;

export function Card({ data: { node, faults, step } }: NodeProps<CardNode>) {
  const { ports } = useCatalogue().kinds[node.kind];
  const result = step?.error ?? step?.output?.text ?? step?.output;
  return (
    <div className={`node ${faults.length ? "faulty" : ""}`} data-kind={node.kind}>
      {node.kind !== "input" && <Handle type="target" id="in" position={Position.Top} />}
      {node.kind === "repeat" && <Handle type="target" id="again" position={Position.Left} />}
      <div className="node-kind">
        {title(node.action ?? node.kind)}
        {step && <span className={`badge ${tone(step.state)}`}>{title(step.state)}</span>}
      </div>
      <div className="node-name">
        <strong>{node.label || node.id}</strong> {node.label && <span className="muted">{node.id}</span>}
      </div>
      {faults.length > 0 ? (
        <div className="node-note wrong">
          {faults[0]} {faults.length > 1 && t("(And {more} more.)", { more: faults.length - 1 })}
        </div>
      ) : (
        result != null && <div className="node-note output">{asText(result).slice(0, 200)}</div>
      )}
      {ports.length > 1 && (
        <div className="ports">
          {ports.map((port) => (
            <span key={port}>{title(port)}</span>
          ))}
        </div>
      )}
      {ports.map((port, index) => (
        <Handle
          key={port}
          type="source"
          id={port}
          position={Position.Bottom}
          style={{ left: `${((index + 0.5) / ports.length) * 100}%` }}
        />
      ))}
    </div>
  );
}
