/** Where a value comes from: text with placeholders, an earlier value, a fixed one, or an object of these. */

import { createContext, useContext, useRef, useState } from "react";
import { Chooser } from "./Chooser";
import { AnyInput, type Control, Labelled } from "./controls";
import { Entries } from "./Entries";
import { PLACEHOLDER } from "./graph";
import { title } from "./schema";
import { t, type Text } from "./texts";
import { type Values, withKey } from "./values";

/** What the selected node can read: types by path. */
export const Offered = createContext<Record<string, string>>({});

const KINDS: Record<string, Text> = {
  template: "Text",
  ref: "Earlier value",
  literal: "Fixed value",
  object: "Object",
};

/** A binding of this kind, with as much of the old one as it can hold. */
function converted(old: Values | undefined, kind: string): Values {
  const text = old?.text ?? (typeof old?.value === "string" ? old.value : "");
  if (kind === "template") return { kind, text: old?.path ? `{{${old.path}}}` : text };
  if (kind === "ref") return { kind, path: text.match(PLACEHOLDER)?.[0] ?? "" };
  return kind === "object" ? { kind, fields: {} } : withKey({ kind }, "value", text || undefined);
}

export function BindingField({
  label,
  hint,
  optional,
  value,
  onChange,
}: Control<Values> & { label: string; hint?: string; optional?: boolean }) {
  // Going through the kinds, as the arrow keys do, loses nothing.
  const earlier = useRef(new Map<string, Values>());
  const switchTo = (kind: string) => {
    if (value) earlier.current.set(value.kind, value);
    onChange(kind ? (earlier.current.get(kind) ?? converted(value, kind)) : undefined);
  };
  const source = (
    <select
      className="slim"
      aria-label={t("Source of {name}", { name: label })}
      value={value?.kind ?? ""}
      onChange={({ target }) => switchTo(target.value)}
    >
      {(optional || !value) && <option value="">{t("Not set")}</option>}
      {Object.entries(KINDS).map(([key, name]) => (
        <option key={key} value={key}>
          {t(name)}
        </option>
      ))}
    </select>
  );
  const set = (key: string) => (each: unknown) => onChange(withKey(value!, key, each));
  return (
    <Labelled label={label} hint={hint} extra={source}>
      {(id) => (
        <>
          {value?.kind === "template" && (
            <Template id={id} label={label} text={value.text} onChange={set("text")} />
          )}
          {value?.kind === "template" && (
            <Fallbacks text={value.text} values={value.fallbacks ?? {}} onChange={set("fallbacks")} />
          )}
          {value?.kind === "literal" && (
            <AnyInput id={id} label={label} value={value.value} onChange={set("value")} />
          )}
          {value?.kind === "ref" && (
            <div>
              <input
                id={id}
                value={value.path}
                placeholder="node.field"
                spellCheck={false}
                onChange={({ target }) => set("path")(target.value)}
              />
              <Picker label={label} verb={t("Pick a value")} onPick={set("path")} />
              <Fallback label={label} path={value.path} value={value.fallback} onChange={set("fallback")} />
            </div>
          )}
          {value?.kind === "object" && (
            <Entries values={value.fields} onChange={set("fields")} blank={{ kind: "template", text: "" }}>
              {(name, each, change) => <BindingField label={name} value={each} onChange={change} />}
            </Entries>
          )}
        </>
      )}
    </Labelled>
  );
}

function Picker({ label, verb, onPick }: { label: string; verb: string; onPick: (path: string) => void }) {
  const offered = Object.entries(useContext(Offered));
  const [open, setOpen] = useState(false);
  return (
    <>
      <button
        className="link"
        aria-label={t("{verb} for {name}", { verb, name: label })}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {verb}…
      </button>
      {open && (
        <Chooser
          label={verb}
          choices={offered.map(([path, type]) => ({ name: path, about: title(type), value: path }))}
          empty={
            offered.length
              ? t("Nothing matches. Try fewer letters.")
              : t("There are no values yet. Add an input, or connect this node.")
          }
          onChoose={onPick}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}

function Template({
  id,
  label,
  text,
  onChange,
}: {
  id: string;
  label: string;
  text: string;
  onChange: (text: string) => void;
}) {
  const box = useRef<HTMLTextAreaElement>(null);
  const insert = (path: string) => {
    const area = box.current!;
    area.setRangeText(`{{${path}}}`, area.selectionStart, area.selectionEnd, "end");
    onChange(area.value);
    area.focus();
  };
  return (
    <>
      <textarea id={id} ref={box} value={text} onChange={({ target }) => onChange(target.value)} />
      <Picker label={label} verb={t("Insert a value")} onPick={insert} />
    </>
  );
}

// An input always has a value.
const mayBeMissing = (path: string) => !/^inputs\.[^.]*$/.test(path);

function Fallback({ label, path, ...control }: Control & { label: string; path: string }) {
  const name = t("If it is missing");
  if (control.value === undefined && !mayBeMissing(path)) return null;
  return (
    <Labelled label={name}>
      {(id) => <AnyInput {...control} id={id} label={`${label}: ${name}`} none={t("Fail the run")} />}
    </Labelled>
  );
}

function Fallbacks({
  text,
  values,
  onChange,
}: {
  text: string;
  values: Values;
  onChange: (values?: Values) => void;
}) {
  const paths = new Set([...(text.match(PLACEHOLDER) ?? []).filter(mayBeMissing), ...Object.keys(values)]);
  const set = (path: string, fallback: string) => {
    const next = withKey(values, path, fallback || undefined);
    onChange(Object.keys(next).length ? next : undefined);
  };
  if (!paths.size) return null;
  return (
    <details>
      <summary className="hint">{t("Fallbacks for missing values")}</summary>
      {[...paths].map((path) => (
        <Labelled key={path} label={path}>
          {(id) => (
            <textarea
              id={id}
              className="short"
              value={Object.hasOwn(values, path) ? values[path] : ""}
              placeholder={Object.hasOwn(values, path) ? undefined : t("Fail the run")}
              onChange={({ target }) => set(path, target.value)}
            />
          )}
        </Labelled>
      ))}
    </details>
  );
}
