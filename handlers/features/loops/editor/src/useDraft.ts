/** The draft being edited, and how it stands to the one that is saved. */

import { useEffect } from "react";
import { call, codeOf, type Reading, Refusal, type Summary } from "./api";
import { placed } from "./arrange";
import type { Definition } from "./graph";
import { begin, type History, record, redo, shortened, undo } from "./history";
import { type Clash, merge, preferTheirs } from "./merge";
import { t } from "./texts";
import { useKept } from "./useKept";
import type { Live } from "./useLive";
import { same } from "./values";

/** Changes in a row with the same `subject` are undone together. */
export type Change = (edit: (loop: Definition) => Definition, subject?: string) => void;

interface State {
  /** The saved draft that the edits started from. */
  base: { revision: number; definition: Definition };
  history: History<Definition>;
  /** A save that the bot has not answered, and may or may not have carried out. */
  unanswered?: { expectedRevision: number; definition: Definition };
  /** From the last merge, until they are settled or saved. */
  clashes: Clash[];
}

const KEPT_FORMS = [10, 0].map((steps) => (state: State) => ({
  ...state,
  history: shortened(state.history, steps),
}));

const baseOf = (saved: Summary, definition: Definition) => ({
  revision: saved.lastDraft.revision,
  definition,
});
const isDirty = ({ base, history, unanswered }: State) =>
  !!unanswered || !same(history.present, base.definition);

export function useDraft(key: string, first: Reading, live: Live) {
  const { slug } = first;
  const start = (kept?: State): State => {
    const base = baseOf(first, placed(first.definition));
    const isOfUse = kept && (isDirty(kept) || kept.base.revision === base.revision);
    return isOfUse ? kept : { base, history: begin(base.definition), clashes: [] };
  };
  const [state, update, now] = useKept(key, start, KEPT_FORMS);
  const set = (part: Partial<State>) => update((old) => ({ ...old, ...part }));
  const dirty = isDirty(state);

  useEffect(() => {
    if (!dirty) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [dirty]);

  const change: Change = (edit, subject) =>
    set({ history: record(now().history, edit(now().history.present), subject) });

  /** Gives the revision that a write must name, or refuses if it would replace a draft that is not known here. */
  async function currentRevision(): Promise<number> {
    const reading = await live.read();
    const isKnown = () => reading.lastDraft.revision === now().base.revision;
    const { unanswered } = now();
    if (unanswered && !isKnown()) {
      // Sent again, an edit that was carried out is confirmed, and any other is refused.
      await call<Summary>("edit", { slug, ...unanswered }).then(
        (saved) => set({ base: baseOf(saved, unanswered.definition) }),
        (error) => (codeOf(error) === "conflict" ? undefined : Promise.reject(error)),
      );
    }
    set({ unanswered: undefined });
    if (!isKnown()) throw new Refusal("conflict", t("Nothing was saved, because there is a newer draft."));
    return reading.revision;
  }

  async function takeSaved() {
    const theirs = await live.read();
    const base = baseOf(theirs, placed(theirs.definition));
    set({ base, unanswered: undefined, clashes: [] });
    change(() => base.definition);
  }

  async function save(publish: boolean): Promise<Summary> {
    const definition = now().history.present;
    const edit = { expectedRevision: await currentRevision(), definition };
    set({ unanswered: edit });
    const saved = await call<Summary>("edit", { slug, ...edit, publish }).catch((error) => {
      if (codeOf(error) !== "unreachable") set({ unanswered: undefined });
      throw error;
    });
    set({ base: baseOf(saved, definition), unanswered: undefined, clashes: [] });
    live.learn(saved);
    // A secret was masked, so what is stored is not what was typed.
    if (saved.warning) await takeSaved();
    return saved;
  }

  async function restore(version: number | string) {
    await call("restore", { slug, expectedRevision: await currentRevision(), version });
    await takeSaved();
  }

  async function mergeSaved() {
    const theirs = await live.read();
    const base = baseOf(theirs, placed(theirs.definition));
    const { loop, clashes } = merge(now().base.definition, now().history.present, base.definition);
    set({ base, unanswered: undefined, clashes });
    change(() => loop);
  }

  function settle(clash: Clash, side: "mine" | "theirs") {
    if (side === "theirs") change((loop) => preferTheirs(loop, clash));
    set({ clashes: now().clashes.filter((each) => each !== clash) });
  }

  const { lastDraft } = live.summary;
  return {
    loop: state.history.present,
    dirty,
    clashes: state.clashes,
    /** A draft that someone has saved since this one was opened. */
    newer: lastDraft.revision > state.base.revision && !state.unanswered ? lastDraft : undefined,
    canUndo: state.history.past.length > 0,
    canRedo: state.history.future.length > 0,
    latest: () => ({ loop: now().history.present, dirty: isDirty(now()), revision: now().base.revision }),
    undo: () => set({ history: undo(now().history) }),
    redo: () => set({ history: redo(now().history) }),
    change,
    requireLatest: currentRevision,
    save,
    restore,
    takeSaved,
    mergeSaved,
    settle,
  };
}

export type Draft = ReturnType<typeof useDraft>;
