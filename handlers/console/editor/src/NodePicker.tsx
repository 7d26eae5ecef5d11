/** Type a few letters, choose with the arrows, add with Enter. */

import { useEffect, useRef, useState } from "react";
import { type Choice, choices, useCatalogue } from "./catalogue";

export function NodePicker({
  hasInput,
  onPick,
  onClose,
}: {
  hasInput: boolean;
  onPick: (choice: Choice) => void;
  onClose: () => void;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [query, setQuery] = useState("");
  const [index, setIndex] = useState(0);
  const has = (text: string) => text.toLowerCase().includes(query.trim().toLowerCase());
  const rank = ({ name }: Choice) => (has(name) ? (query ? name.length : 0) : 100);
  const found = choices(useCatalogue())
    .filter((each) => has(`${each.name} ${each.about}`) && !(hasInput && each.node.kind === "input"))
    .sort((a, b) => rank(a) - rank(b));
  useEffect(() => dialog.current!.showModal(), []);
  useEffect(() => {
    dialog.current!.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [index]);
  const pick = (choice: Choice) => {
    onPick(choice);
    onClose();
  };
  return (
    <dialog
      ref={dialog}
      className="picker"
      aria-label="Add a node"
      onClose={onClose}
      onClick={({ target }) => target === dialog.current && onClose()}
    >
      <input
        role="combobox"
        aria-label="Kind of node"
        aria-expanded
        aria-controls="choices"
        aria-activedescendant={`choice-${index}`}
        placeholder="Add a node…"
        value={query}
        onChange={({ target }) => {
          setQuery(target.value);
          setIndex(0);
        }}
        onKeyDown={(event) => {
          const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
          if (!found.length || event.nativeEvent.isComposing || (step === undefined && event.key !== "Enter"))
            return;
          event.preventDefault();
          if (step === undefined) pick(found[index]);
          else setIndex((index + step) % found.length);
        }}
      />
      <ul id="choices" role="listbox">
        {found.map((choice, at) => (
          <li
            key={choice.name}
            id={`choice-${at}`}
            role="option"
            aria-selected={at === index}
            data-kind={choice.node.kind}
            onClick={() => pick(choice)}
          >
            <strong>{choice.name}</strong>
            <span className="hint">{choice.about}</span>
          </li>
        ))}
      </ul>
      {!found.length && <p className="empty">No node matches. Try fewer letters.</p>}
    </dialog>
  );
}
