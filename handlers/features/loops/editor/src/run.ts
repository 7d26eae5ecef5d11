/** A test run of the draft, followed until it ends. */

import { useEffect } from "react";
import { call, codeOf } from "./api";
import { useKept } from "./useKept";
import { same, type Values } from "./values";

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

interface State {
  /** What is typed for the loop's inputs, by name. */
  values: Values;
  run?: Run;
  /** A start that the bot has not answered. Sent again under its id, it gives the same run. */
  unanswered?: { requestId: string; of: unknown };
}

export function useTestRun(key: string, slug: string) {
  const [{ values, run }, update, now] = useKept<State>(key, (kept) => kept ?? { values: {} });
  const set = (part: Partial<State>) => update((old) => ({ ...old, ...part }));
  useEffect(() => {
    if (!run || run.outcome) return;
    let current = true;
    const timer = setTimeout(async () => {
      // After a failure, such as the bot's restart, the copy makes it ask again.
      const next = await call<Run>("status", { run: run.run }).catch((error) =>
        codeOf(error) === "not_found" ? undefined : { ...run },
      );
      if (current) set({ run: next });
    }, POLL_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [run]);

  async function start(inputs: Values, revision: number) {
    const [earlier, of] = [now().unanswered, { inputs, revision }];
    const requestId =
      earlier && same(earlier.of, of)
        ? earlier.requestId
        : crypto.getRandomValues(new Uint32Array(4)).join("-");
    set({ unanswered: { requestId, of } });
    set({ run: await call<Run>("test", { slug, inputs, requestId }), unanswered: undefined });
  }

  return {
    values,
    run,
    going: !!run && !run.outcome,
    setValues: (typed: Values) => set({ values: typed }),
    start,
    steer: async (operation: string, more?: Values) =>
      set({ run: await call<Run>(operation, { run: run!.run, ...more }) }),
  };
}

export type TestRun = ReturnType<typeof useTestRun>;

export async function wholeOutput({ operation, ...which }: Values): Promise<string> {
  let text = "";
  for (let offset: number | null = 0; offset !== null;) {
    const page: Values = await call(operation, { ...which, offset, limit: 200_000 });
    text += page.text;
    offset = page.nextOffset;
  }
  return text;
}
