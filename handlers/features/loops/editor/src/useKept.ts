/** State that outlives a reload of the tab, which signing in again takes. */

import { useRef, useState } from "react";

/**
 * `start` is given what was kept. `forms` cut the state down for keeping, and the first that fits is kept.
 * Besides the state and its setter, this gives a getter that is current even before the next render.
 */
export function useKept<T>(key: string, start: (kept?: T) => T, forms = [(state: T) => state]) {
  const [state, render] = useState(() =>
    start(JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined),
  );
  const latest = useRef(state);
  const update = (edit: (state: T) => T) => {
    render((latest.current = edit(latest.current)));
    for (const form of forms) {
      try {
        return sessionStorage.setItem(key, JSON.stringify(form(latest.current)));
      } catch {
        sessionStorage.removeItem(key);
      }
    }
  };
  return [state, update, () => latest.current] as const;
}
