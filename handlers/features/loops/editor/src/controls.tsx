/** Inputs for single values. Each gives what was typed, or something that can't be saved. */

import { type ReactNode, useEffect, useId, useState } from "react";
import { NAME } from "./graph";
import { title } from "./schema";
import { t } from "./texts";
import { asText, isUnreadable, jsonReader, numberReader, type Reader, same } from "./values";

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

/** A box for a number or for JSON. */
export function ReadInput({
  value,
  onChange,
  read,
  long,
  ...rest
}: Control & { read: Reader; long?: boolean }) {
  const [typed, setTyped] = useState<{ text: string; value: unknown }>();
  const advice = useId();
  const wrong = isUnreadable(value);
  const isAsTyped = typed && same(typed.value, value);
  const Box = long ? "textarea" : "input";
  return (
    <>
      <Box
        {...rest}
        className={long ? "short" : undefined}
        value={wrong ? value.$unreadable : isAsTyped ? typed.text : (JSON.stringify(value) ?? "")}
        spellCheck={false}
        aria-invalid={wrong}
        aria-describedby={wrong ? advice : undefined}
        onChange={({ target: { value: text } }) => {
          setTyped({ text, value: read(text) });
          onChange(read(text));
        }}
      />
      {wrong && (
        <p id={advice} className="hint wrong">
          {value.advice}
        </p>
      )}
    </>
  );
}

const textOf = (value: unknown) => (isUnreadable(value) ? value.$unreadable : asText(value));

/** For a value of one of a loop's types. An empty box is no value. */
export function TypedInput({ type, label, ...control }: Control & { type: string; label: string }) {
  const { id, value, onChange, placeholder } = control;
  if (type === "any") return <AnyInput {...control} label={label} none={placeholder ?? t("Not set")} />;
  if (type === "number") return <ReadInput {...control} read={numberReader()} />;
  if (type === "list" || type === "object") return <ReadInput {...control} read={jsonReader(type)} long />;
  if (type === "boolean") {
    return (
      <select
        id={id}
        value={value === undefined ? "" : typeof value === "boolean" ? String(value) : "other"}
        onChange={({ target }) => onChange(target.value ? target.value === "true" : undefined)}
      >
        <option value="">{placeholder ?? t("Not set")}</option>
        <option value="true">{t("True")}</option>
        <option value="false">{t("False")}</option>
        {value !== undefined && typeof value !== "boolean" && (
          <option value="other" disabled>
            {textOf(value)}
          </option>
        )}
      </select>
    );
  }
  return (
    <>
      <textarea
        {...control}
        className="short"
        value={textOf(value)}
        onChange={({ target }) => onChange(target.value || undefined)}
      />
      {value !== undefined && typeof value !== "string" && (
        <button className="link" onClick={() => onChange(textOf(value))}>
          {t("Use this as text")}
        </button>
      )}
    </>
  );
}

const TYPES: Record<string, string> = { string: "text", number: "number", boolean: "boolean" };
const READERS: Record<string, Reader> = {
  text: (text) => text,
  number: numberReader(),
  boolean: (text) => text.trim() === "true",
  json: jsonReader(),
  none: () => undefined,
};

/** For a value of any type. The type is chosen, never guessed. `none` names the choice of having no value. */
export function AnyInput({ label, none, ...control }: Control & { label: string; none?: string }) {
  const { id, value, onChange } = control;
  const [chosen, choose] = useState<string>();
  const isBeingTyped =
    chosen === "json" || (chosen === "number" && (value === undefined || isUnreadable(value)));
  const found = value === undefined ? (none ? "none" : "text") : (TYPES[typeof value] ?? "json");
  const type = isBeingTyped ? chosen : found;
  return (
    <div className="any">
      <select
        id={type === "none" ? id : undefined}
        aria-label={type === "none" ? undefined : t("Type of {name}", { name: label })}
        value={type}
        onChange={({ target }) => {
          choose(target.value);
          onChange(READERS[target.value](textOf(value)));
        }}
      >
        {none && <option value="none">{none}</option>}
        {["text", "number", "boolean", "json"].map((each) => (
          <option key={each} value={each}>
            {each === "json" ? "JSON" : title(each)}
          </option>
        ))}
      </select>
      {type === "json" && <ReadInput id={id} value={value} onChange={onChange} read={READERS.json} long />}
      {type !== "json" && type !== "none" && (
        <TypedInput
          id={id}
          label={label}
          type={type}
          value={value}
          onChange={(each) => onChange(type === "text" ? (each ?? "") : each)}
        />
      )}
    </div>
  );
}

/** Takes effect on Enter, on saving or on leaving it, since other things refer to the name. */
export function NameInput(props: {
  id?: string;
  label?: string;
  value: string;
  taken: string[];
  onChange: (name: string) => void;
}) {
  const [text, setText] = useState(props.value);
  const advice = useId();
  useEffect(() => setText(props.value), [props.value]);
  const changed = text !== props.value;
  const wrong = !NAME.test(text)
    ? t("Start with a letter, then use letters, digits, _ and -.")
    : changed && props.taken.includes(text) && t("That name is taken. Choose another.");
  const commit = () => changed && !wrong && props.onChange(text);
  return (
    <div>
      <input
        id={props.id}
        aria-label={props.label}
        aria-invalid={!!wrong}
        aria-describedby={wrong ? advice : undefined}
        value={text}
        spellCheck={false}
        onChange={({ target }) => setText(target.value)}
        onBlur={commit}
        onKeyDown={({ key, ctrlKey, metaKey }) =>
          (key === "Enter" || (key.toLowerCase() === "s" && (ctrlKey || metaKey))) && commit()
        }
      />
      {wrong && (
        <p id={advice} className="hint wrong">
          {wrong}
        </p>
      )}
    </div>
  );
}
