/** A test run of the draft, followed until it ends. */

import { useEffect, useState } from "react";
import { call } from "./api";
import type { Values } from "./graph";

export interface Step {
  step: number;
  node: string;
  kind: string;
  state: string;
  port: string | null;
  error: string | null;
  /** A large one is a preview, with `truncated`, `characters` and how to ask for the `whole`. */
  output: any;
  details: any;
}

export interface Run {
  run: string;
  state: string;
  outcome: string | null;
  error: string | null;
  costUsd: number | null;
  /** Each node's latest step. */
  nodes: Step[];
  waitingFor: Step | null;
}

const POLL_MS = 700;
const TONES: Record<string, string> = {
  done: "good",
  succeeded: "good",
  failed: "bad",
  waiting: "warn",
  cancelled: "plain",
};

export const tone = (state: string) => TONES[state] ?? "busy";

export function useTestRun(slug: string, report: (error: unknown) => void) {
  const [run, setRun] = useState<Run>();
  useEffect(() => {
    if (!run || run.outcome) return;
    let current = true;
    const timer = setTimeout(async () => {
      // After a failure, such as the bot's restart, the copy makes it ask again.
      const next = await call<Run>("status", { run: run.run }).catch((error) => (report(error), { ...run }));
      if (current) setRun(next);
    }, POLL_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [run]);
  return {
    run,
    start: (inputs: Values) => call<Run>("test", { slug, inputs }).then(setRun),
    steer: (operation: string, more?: Values) =>
      call<Run>(operation, { run: run!.run, ...more }).then(setRun),
  };
}

export async function wholeOutput({ operation, ...which }: Values): Promise<string> {
  let text = "";
  for (let offset: number | null = 0; offset !== null;) {
    const page: Values = await call(operation, { ...which, offset, limit: 200_000 });
    text += page.text;
    offset = page.nextOffset;
  }
  return text;
}
