/** The draft being edited, and how it stands to the one that is saved. */

import { useEffect, useState } from "react";
import { call, type Reading, type Summary } from "./api";
import { placed } from "./arrange";
import type { Definition } from "./graph";
import { begin, record, redo, undo } from "./history";
import { type Clash, merge, same } from "./merge";

/** Changes in a row with the same `subject` are undone together. */
export type Change = (edit: (loop: Definition) => Definition, subject?: string) => void;

const drawn = (reading: Reading): Reading => ({ ...reading, definition: placed(reading.definition) });

export function useDraft(first: Reading) {
  const { slug } = first;
  // Unsaved edits outlive a reload of the tab, which signing in again takes.
  const key = `loop ${slug}`;
  const [kept] = useState<{ saved: Reading; loop: Definition } | null>(() =>
    JSON.parse(sessionStorage.getItem(key) ?? "null"),
  );
  const [saved, setSaved] = useState(() => kept?.saved ?? drawn(first));
  const [history, setHistory] = useState(() =>
    kept ? record(begin(saved.definition), kept.loop) : begin(saved.definition),
  );
  const loop = history.present;
  const dirty = !same(loop, saved.definition);

  useEffect(() => {
    if (!dirty) return sessionStorage.removeItem(key);
    try {
      sessionStorage.setItem(key, JSON.stringify({ saved, loop }));
    } catch {
      // Too large to keep. The browser still asks before leaving.
      sessionStorage.removeItem(key);
    }
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [saved, loop]);

  const change: Change = (edit, subject) => setHistory((old) => record(old, edit(old.present), subject));
  const read = async () => drawn(await call<Reading>("read", { slug }));
  const takeSaved = async () => {
    const theirs = await read();
    setSaved(theirs);
    change(() => theirs.definition);
  };

  return {
    loop,
    saved,
    dirty,
    change,
    takeSaved,
    canUndo: history.past.length > 0,
    canRedo: history.future.length > 0,
    undo: () => setHistory(undo),
    redo: () => setHistory(redo),
    async save(publish: boolean): Promise<Summary> {
      const summary = await call<Summary>("edit", {
        slug,
        expectedRevision: saved.revision,
        definition: loop,
        publish,
      });
      setSaved({ ...summary, definition: loop });
      return summary;
    },
    async restore(version: number) {
      await call("restore", { slug, expectedRevision: saved.revision, version });
      await takeSaved();
    },
    async mergeSaved(): Promise<Clash[]> {
      const theirs = await read();
      setSaved(theirs);
      change((mine) => merge(saved.definition, mine, theirs.definition).loop);
      return merge(saved.definition, loop, theirs.definition).clashes;
    },
  };
}

export type Draft = ReturnType<typeof useDraft>;
