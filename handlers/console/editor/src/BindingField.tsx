/** Where a value comes from: text with placeholders, an earlier value, fixed JSON, or an object of these. */

import { createContext, useContext, useId, useRef } from "react";
import { type Control, JsonInput, Labelled } from "./controls";
import { Entries } from "./Entries";
import { PLACEHOLDER, type Values, withKey } from "./graph";

/** What the selected node can read: types by path. */
export const Offered = createContext<Record<string, string>>({});

const KINDS: Record<string, [string, Values]> = {
  template: ["Text", { text: "" }],
  ref: ["Earlier value", { path: "" }],
  literal: ["Fixed JSON", {}],
  object: ["Object", { fields: {} }],
};

export function BindingField({
  label,
  hint,
  optional,
  value,
  onChange,
}: Control<Values> & { label: string; hint?: string; optional?: boolean }) {
  const kind = (
    <select
      className="slim"
      aria-label={`Source of ${label}`}
      value={value?.kind ?? ""}
      onChange={({ target }) =>
        onChange(target.value ? { kind: target.value, ...KINDS[target.value][1] } : undefined)
      }
    >
      {(optional || !value) && <option value="">Not set</option>}
      {Object.entries(KINDS).map(([key, [name]]) => (
        <option key={key} value={key}>
          {name}
        </option>
      ))}
    </select>
  );
  const set = (key: string) => (each: unknown) => onChange(withKey(value!, key, each));
  return (
    <Labelled label={label} hint={hint} extra={kind}>
      {(id) => (
        <>
          {value?.kind === "template" && (
            <Template id={id} label={label} text={value.text} onChange={set("text")} />
          )}
          {value?.kind === "template" && (
            <Fallbacks text={value.text} values={value.fallbacks ?? {}} onChange={set("fallbacks")} />
          )}
          {value?.kind === "literal" && (
            <JsonInput
              id={id}
              value={value.value}
              onChange={set("value")}
              placeholder={'"text", 3 or true'}
            />
          )}
          {value?.kind === "ref" && (
            <div>
              <Path id={id} label={label} path={value.path} onChange={set("path")} />
              <Labelled label="If it is missing">
                {(id) => (
                  <JsonInput
                    id={id}
                    value={value.fallback}
                    onChange={set("fallback")}
                    placeholder="Fail the run"
                  />
                )}
              </Labelled>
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
  return (
    <select
      className="slim picks"
      aria-label={`${verb} for ${label}`}
      value=""
      onChange={({ target }) => onPick(target.value)}
    >
      <option value="" disabled>
        {offered.length ? `${verb}…` : "No values yet: add an input, or connect this node"}
      </option>
      {offered.map(([path, type]) => (
        <option key={path} value={path}>
          {path} ({type})
        </option>
      ))}
    </select>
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
      <Picker label={label} verb="Insert a value" onPick={insert} />
    </>
  );
}

function Fallbacks({
  text,
  values,
  onChange,
}: {
  text: string;
  values: Values;
  onChange: (values: Values) => void;
}) {
  // An input always has a value.
  const paths = [...new Set([...(text.match(PLACEHOLDER) ?? []), ...Object.keys(values)])].filter(
    (path) => !path.startsWith("inputs."),
  );
  if (!paths.length) return null;
  return (
    <details>
      <summary className="hint">Fallbacks for missing values</summary>
      {paths.map((path) => (
        <Labelled key={path} label={path}>
          {(id) => (
            <input
              id={id}
              value={values[path] ?? ""}
              placeholder="None"
              onChange={({ target }) => onChange(withKey(values, path, target.value || undefined))}
            />
          )}
        </Labelled>
      ))}
    </details>
  );
}

function Path({
  id,
  label,
  path,
  onChange,
}: {
  id: string;
  label: string;
  path: string;
  onChange: (path: string) => void;
}) {
  const list = useId();
  return (
    <>
      <input
        id={id}
        list={list}
        value={path}
        placeholder="node.field"
        spellCheck={false}
        onChange={({ target }) => onChange(target.value)}
      />
      <datalist id={list}>
        {Object.keys(useContext(Offered)).map((each) => (
          <option key={each} value={each} />
        ))}
      </datalist>
      <Picker label={label} verb="Pick a value" onPick={onChange} />
    </>
  );
}
