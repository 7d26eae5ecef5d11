/** What is wrong with the draft, kept current while it is edited. */

import { useEffect, useState } from "react";
import { call, type Fault, type Refusal, type Verdict } from "./api";
import type { Definition } from "./graph";
import { place } from "./schema";
import { t } from "./texts";
import { type Unreadable, unreadableIn } from "./values";

const PAUSE_MS = 300;

export const cannotRead = (field: string, { $unreadable, advice }: Unreadable) =>
  t("{field} can't be “{text}”. {advice}", { field, text: $unreadable.slice(0, 60), advice });

/** The boxes whose text is no value. While there is one, the draft can't be saved. */
export const unreadableFaults = (loop: Definition): Fault[] =>
  unreadableIn(loop).map(([path, typed]) => {
    const [part, index, ...rest] = path;
    if (part === "nodes")
      return { node: loop.nodes[Number(index)].id, message: cannotRead(place(rest), typed) };
    if (part !== "inputs") return { node: null, message: cannotRead(place(path), typed) };
    const field = place([part, loop.inputs[Number(index)].name, ...rest]);
    return {
      node: loop.nodes.find(({ kind }) => kind === "input")?.id ?? null,
      message: cannotRead(field, typed),
    };
  });

/** A value that doesn't fit the schema is named by a path such as definition.nodes.2.wait.seconds. */
function faultsOf(refusal: Refusal, loop: Definition): Fault[] {
  if (!refusal.details.errors) return [{ node: null, message: refusal.message }];
  return refusal.details.errors.map(({ path, message: reason }) => {
    const keys = path.split(".").slice(1);
    const node = keys[0] === "nodes" && keys[1] ? loop.nodes[Number(keys[1])].id : null;
    const field = place(node ? keys.slice(3) : keys);
    return { node, message: t("{field} doesn't fit: {reason}. Change it.", { field, reason }) };
  });
}

/** `connected` makes it ask again once the bot is back. */
export function useVerdict(loop: Definition, connected: boolean) {
  const [verdict, setVerdict] = useState<Verdict>({ faults: [], conflicts: [], models: {} });
  const unreadable = unreadableFaults(loop);
  const meaning = JSON.stringify({ ...loop, nodes: loop.nodes.map(({ position: _, ...node }) => node) });
  useEffect(() => {
    if (unreadable.length) return;
    let current = true;
    const timer = setTimeout(async () => {
      const found = await call<Verdict>("validate", { definition: loop }).catch((refusal: Refusal) =>
        ["invalid", "too_large"].includes(refusal.code)
          ? { faults: faultsOf(refusal, loop), conflicts: [], models: {} }
          : undefined,
      );
      if (current && found) setVerdict(found);
    }, PAUSE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [meaning, connected]);
  return { faults: [...unreadable, ...verdict.faults, ...verdict.conflicts], models: verdict.models };
}
