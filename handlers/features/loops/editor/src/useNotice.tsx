/** One thing at a time is asked of the bot, and the page says how it went. */

import { useRef, useState } from "react";
import { Prose, t } from "./texts";

/** `shown` is a refusal that the page shows already. */
export function useNotice(shown?: Error) {
  const [said, say] = useState<{ tone: "good" | "bad"; words: string }>();
  const working = useRef(false);
  const [busy, setBusy] = useState(false);
  const report = (error: unknown) => say({ tone: "bad", words: (error as Error).message });

  async function attempt(work: () => Promise<string | void>) {
    if (working.current) return;
    setBusy((working.current = true));
    say(undefined);
    try {
      const words = await work();
      if (words) say({ tone: "good", words });
    } catch (error) {
      report(error);
    }
    setBusy((working.current = false));
  }

  const notice = said && said.words !== shown?.message && (
    <div className={`banner notice row ${said.tone}`} role={said.tone === "good" ? "status" : "alert"}>
      <div className="grow">
        <Prose text={said.words} />
      </div>
      <button className="quiet" aria-label={t("Dismiss")} onClick={() => say(undefined)}>
        ×
      </button>
    </div>
  );
  return { notice, busy, attempt, report };
}

export type Attempt = ReturnType<typeof useNotice>["attempt"];
