/** One thing at a time is asked of the bot, and the page says how it went. */

import { type ReactNode, useState } from "react";
import { Refusal } from "./api";
import { asText } from "./schema";
import type { Draft } from "./useDraft";

export function useNotice(draft: Draft) {
  const [said, say] = useState<{ tone: string; words: ReactNode; conflict?: boolean }>();
  const [busy, setBusy] = useState(false);

  const report = (error: unknown) =>
    say(
      error instanceof Refusal && error.code === "conflict"
        ? {
            tone: "warn",
            conflict: true,
            words: "Someone else saved this loop meanwhile, so nothing was saved. Your edits are still here.",
          }
        : { tone: "bad", words: (error as Error).message },
    );

  async function attempt(work: () => Promise<ReactNode | void>) {
    if (busy) return;
    setBusy(true);
    try {
      const words = await work();
      say(words ? { tone: "good", words } : undefined);
    } catch (error) {
      report(error);
    }
    setBusy(false);
  }

  async function merge() {
    const clashes = await draft.mergeSaved();
    return (
      <>
        Merged. Look it over, then save.
        {clashes.map(({ path, theirs }) => (
          <div key={path} className="small">
            You both changed <code>{path}</code>, and yours is kept.{" "}
            {theirs === undefined ? (
              "They removed it."
            ) : (
              <>
                Theirs: <code>{asText(theirs)}</code>
              </>
            )}
          </div>
        ))}
      </>
    );
  }

  const takeTheirs = () => draft.takeSaved().then(() => "This is their draft. Undo brings yours back.");

  const notice = said && (
    <div className={`banner notice row ${said.tone}`} role={said.tone === "good" ? "status" : "alert"}>
      <div className="grow">{said.words}</div>
      {said.conflict && (
        <button className="primary" onClick={() => attempt(merge)}>
          Merge both
        </button>
      )}
      {said.conflict && <button onClick={() => attempt(takeTheirs)}>Take theirs</button>}
      <button className="quiet" aria-label="Dismiss" onClick={() => say(undefined)}>
        ×
      </button>
    </div>
  );
  return { notice, busy, attempt, report };
}
