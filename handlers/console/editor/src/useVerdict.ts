/** What the bot finds wrong with the draft, kept current while it is edited. */

import { useEffect, useState } from "react";
import { call, type Fault, type Refusal, type Verdict } from "./api";
import type { Definition } from "./graph";

const PAUSE_MS = 300;

/** A value that doesn't fit the schema is named by a path such as definition.nodes.2.wait.seconds. */
function faultsOf(refusal: Refusal, loop: Definition): Fault[] {
  return (refusal.details.errors ?? [{ path: "", message: refusal.message }]).map(({ path, message }) => {
    const [, part, index, , ...rest] = path.split(".");
    if (part === "nodes" && index)
      return { node: loop.nodes[Number(index)].id, message: `${rest.join(".")}: ${message}` };
    return { node: null, message: path ? `${path}: ${message}` : message };
  });
}

export function useVerdict(loop: Definition): Verdict {
  const [verdict, setVerdict] = useState<Verdict>({ faults: [], conflicts: [], models: {} });
  const meaning = JSON.stringify({ ...loop, nodes: loop.nodes.map(({ position: _, ...node }) => node) });
  useEffect(() => {
    let current = true;
    const timer = setTimeout(async () => {
      const found = await call<Verdict>("validate", { definition: loop }).catch((refusal) => ({
        faults: faultsOf(refusal, loop),
        conflicts: [],
        models: {},
      }));
      if (current) setVerdict(found);
    }, PAUSE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [meaning]);
  return verdict;
}
