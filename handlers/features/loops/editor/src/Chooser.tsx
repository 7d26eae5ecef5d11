/** A dialog to choose from a list: type a few letters, move with the arrows, choose with Enter. */

import { useEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";

export interface Choice<T> {
  name: string;
  /** Another name that finds it. */
  alias?: string;
  about: string;
  /** The kind of node whose colour it has. */
  kind?: string;
  value: T;
}

interface Props<T> {
  label: string;
  choices: Choice<T>[];
  /** What to say when there is nothing to choose. */
  empty: string;
  onChoose: (value: T) => void;
  onClose: () => void;
}

export function Chooser<T>({ label, choices, empty, onChoose, onClose }: Props<T>) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [query, setQuery] = useState("");
  const [index, setIndex] = useState(0);
  const has = (text = "") => text.toLowerCase().includes(query.trim().toLowerCase());
  const rank = ({ name, alias }: Choice<T>) =>
    !query ? 0 : has(name) || has(alias) ? (alias ?? name).length : 1000;
  const found = choices
    .filter(({ name, alias, about }) => [name, alias, about].some(has))
    .sort((a, b) => rank(a) - rank(b));
  useEffect(() => dialog.current!.showModal(), []);
  useEffect(() => {
    dialog.current!.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [index]);
  const choose = ({ value }: Choice<T>) => {
    // Closing gives the focus back, so it comes before whatever the choice focuses.
    dialog.current!.close();
    onClose();
    onChoose(value);
  };
  return createPortal(
    <dialog
      ref={dialog}
      className="picker"
      aria-label={label}
      onClose={onClose}
      onClick={({ target, detail }) => target === dialog.current && detail === 1 && dialog.current.close()}
    >
      <input
        role="combobox"
        aria-label={label}
        aria-expanded={found.length > 0}
        aria-controls="choices"
        aria-activedescendant={found.length ? `choice-${index}` : undefined}
        placeholder={`${label}…`}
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
          if (step === undefined) choose(found[index]);
          else setIndex((index + step) % found.length);
        }}
      />
      <ul id="choices" role="listbox" aria-label={label} hidden={!found.length}>
        {found.map((choice, at) => (
          <li
            key={choice.name}
            id={`choice-${at}`}
            role="option"
            aria-selected={at === index}
            data-kind={choice.kind}
            onClick={({ detail }) => detail < 2 && choose(choice)}
          >
            <strong>{choice.name}</strong>
            <span className="hint">{choice.about}</span>
          </li>
        ))}
      </ul>
      {!found.length && <p className="empty">{empty}</p>}
    </dialog>,
    document.body,
  );
}
