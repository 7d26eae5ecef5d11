/** The editor's keys, and its rule that a double click acts once. */

import { useEffect } from "react";

const WHILE_TYPING = ["mod+s", "escape"];

/** Keys are written "n", "mod+z" or "mod+shift+z". In a text box most do nothing, so typing stays typing. */
export function useShortcuts(shortcuts: Record<string, (target: Element) => void>) {
  useEffect(() => {
    const handle = (event: KeyboardEvent) => {
      const [mod, target] = [event.ctrlKey || event.metaKey, event.target as Element];
      const name = `${mod ? "mod+" : ""}${mod && event.shiftKey ? "shift+" : ""}${event.key?.toLowerCase()}`;
      const typing = target.closest("input, textarea, select") && !WHILE_TYPING.includes(name);
      if (!Object.hasOwn(shortcuts, name) || event.altKey || event.isComposing) return;
      if (typing || target.closest("dialog")) return;
      event.preventDefault();
      shortcuts[name](target);
    };
    addEventListener("keydown", handle);
    return () => removeEventListener("keydown", handle);
  });
}

/** The second click would act again, or on whatever button has moved under the pointer. */
export function ignoreSecondClick(event: MouseEvent) {
  const button = (event.target as Element).closest("button");
  if (event.detail > 1 && button && !button.matches("[data-repeats], .react-flow *")) event.stopPropagation();
}
