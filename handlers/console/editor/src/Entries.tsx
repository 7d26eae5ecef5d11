/** An object whose keys the author names. */

import type { ReactNode } from "react";
import { NameInput } from "./controls";
import { freeName, type Values, withKey } from "./graph";

interface Props {
  values: Values;
  blank: unknown;
  onChange: (values: Values) => void;
  children: (name: string, value: any, onChange: (value: unknown) => void) => ReactNode;
}

export function Entries({ values, blank, onChange, children }: Props) {
  const names = Object.keys(values);
  const rename = (from: string, to: string) =>
    onChange(Object.fromEntries(names.map((name) => [name === from ? to : name, values[name]])));
  return (
    <>
      {names.map((name, index) => (
        <div className="item" key={index}>
          <NameInput label="Field name" value={name} taken={names} onChange={(to) => rename(name, to)} />
          {children(name, values[name], (value) => onChange(withKey(values, name, value)))}
          <button
            className="link danger"
            aria-label={`Remove ${name}`}
            onClick={() => onChange(withKey(values, name, undefined))}
          >
            Remove
          </button>
        </div>
      ))}
      <button className="link" onClick={() => onChange(withKey(values, freeName("field", names), blank))}>
        + Add a field
      </button>
    </>
  );
}
