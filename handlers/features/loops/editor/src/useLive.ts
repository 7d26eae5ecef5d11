/** The loop as the bot has it now, whatever is being edited. */

import { useEffect, useState } from "react";
import { call, codeOf, type Reading, Refusal, type Summary } from "./api";
import { t } from "./texts";

const POLL_MS = 4000;

export function useLive(first: Reading) {
  const [summary, setSummary] = useState<Summary>(first);
  /** Why the last look failed. */
  const [trouble, setTrouble] = useState<Refusal>();
  // Answers can overtake each other.
  const learn = (next: Summary) => setSummary((old) => (next.revision >= old.revision ? next : old));

  async function read(): Promise<Reading> {
    const gone = new Refusal("gone", t("This loop was deleted, so nothing here can be saved."));
    try {
      const reading = await call<Reading>("read", { slug: first.slug });
      if (reading.createdAt !== first.createdAt) throw gone;
      learn(reading);
      setTrouble(undefined);
      return reading;
    } catch (error) {
      const refusal = codeOf(error) === "not_found" ? gone : (error as Refusal);
      setTrouble(refusal);
      throw refusal;
    }
  }

  useEffect(() => {
    const look = () => void (document.hidden || read().catch(() => {}));
    const timer = setInterval(look, POLL_MS);
    const stop = new AbortController();
    for (const event of ["visibilitychange", "online", "offline"]) addEventListener(event, look, stop);
    return () => {
      clearInterval(timer);
      stop.abort();
    };
  }, []);

  return { summary, trouble, read, learn };
}

export type Live = ReturnType<typeof useLive>;
