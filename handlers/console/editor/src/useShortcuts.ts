import { useEffect } from "react";

/** Keys are written "n", "mod+z" or "mod+shift+z". In a text box only saving works, so typing stays typing. */
export function useShortcuts(shortcuts: Record<string, () => void>) {
  useEffect(() => {
    const handle = (event: KeyboardEvent) => {
      const mod = event.ctrlKey || event.metaKey;
      const name = `${mod ? "mod+" : ""}${mod && event.shiftKey ? "shift+" : ""}${event.key?.toLowerCase()}`;
      const typing = (event.target as Element).closest("input, textarea, select, dialog");
      if (!Object.hasOwn(shortcuts, name) || event.altKey || (typing && name !== "mod+s")) return;
      event.preventDefault();
      shortcuts[name]();
    };
    addEventListener("keydown", handle);
    return () => removeEventListener("keydown", handle);
  });
}
