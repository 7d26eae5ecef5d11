/** Inputs for values that pass through unusable states while they are typed. */

import { type ReactNode, useEffect, useId, useState } from "react";
import { NAME } from "./graph";
import { same } from "./merge";

export interface Control<T = any> {
  id?: string;
  value: T | undefined;
  onChange: (value: T | undefined) => void;
  placeholder?: string;
}

export function Labelled(props: {
  label: string;
  hint?: string;
  extra?: ReactNode;
  children: (id: string) => ReactNode;
}) {
  const id = useId();
  return (
    <div className="field">
      <div className="field-head">
        <label htmlFor={id}>{props.label}</label>
        {props.extra}
      </div>
      {props.children(id)}
      {props.hint && <p className="hint">{props.hint}</p>}
    </div>
  );
}

function parse(text: string): { value: unknown } | undefined {
  // People write .5, which JSON doesn't allow.
  if (text.trim() && Number.isFinite(Number(text))) return { value: Number(text) };
  try {
    return { value: text.trim() ? JSON.parse(text) : undefined };
  } catch {
    return undefined;
  }
}

/** Empty is `undefined`. Text that `fits` refuses stays in the box, with the advice, and changes nothing. */
export function JsonInput({
  value,
  onChange,
  fits,
  advice,
  ...rest
}: Control & { fits?: (value: any) => boolean; advice?: string }) {
  const [text, setText] = useState(JSON.stringify(value) ?? "");
  const usable = (typed: string) => {
    const parsed = parse(typed);
    return parsed && (parsed.value === undefined || !fits || fits(parsed.value)) ? parsed : undefined;
  };
  useEffect(() => {
    if (!usable(text) || !same(usable(text)?.value, value)) setText(JSON.stringify(value) ?? "");
  }, [JSON.stringify(value)]);
  return (
    <>
      <input
        {...rest}
        value={text}
        spellCheck={false}
        aria-invalid={!usable(text)}
        onChange={({ target }) => {
          setText(target.value);
          const parsed = usable(target.value);
          if (parsed) onChange(parsed.value);
        }}
      />
      {!usable(text) && (
        <p className="hint wrong">{advice ?? 'Write JSON, such as "text", 3, true or [1, 2].'}</p>
      )}
    </>
  );
}

/** Takes effect on Enter or on leaving it, since other things refer to the name. */
export function NameInput(props: {
  id?: string;
  label?: string;
  value: string;
  taken: string[];
  onChange: (name: string) => void;
}) {
  const [text, setText] = useState(props.value);
  useEffect(() => setText(props.value), [props.value]);
  const changed = text !== props.value;
  const wrong = !NAME.test(text)
    ? "Start with a letter, then use letters, digits, _ and -."
    : changed && props.taken.includes(text) && "That name is taken. Choose another.";
  const commit = () => (wrong ? setText(props.value) : changed && props.onChange(text));
  return (
    <div>
      <input
        id={props.id}
        aria-label={props.label}
        aria-invalid={!!wrong}
        value={text}
        spellCheck={false}
        onChange={({ target }) => setText(target.value)}
        onBlur={commit}
        onKeyDown={({ key }) => key === "Enter" && commit()}
      />
      {wrong && <p className="hint wrong">{wrong}</p>}
    </div>
  );
}
