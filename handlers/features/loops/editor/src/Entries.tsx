/** An object whose keys the author names. */

import type { ReactNode } from "react";
import { NameInput } from "./controls";
import { freeName } from "./graph";
import { t } from "./texts";
import { mapKeys, type Values, withKey } from "./values";

interface Props {
  values: Values;
  blank: unknown;
  onChange: (values: Values) => void;
  children: (name: string, value: any, onChange: (value: unknown) => void) => ReactNode;
}

export function Entries({ values, blank, onChange, children }: Props) {
  const names = Object.keys(values);
  const rename = (from: string, to: string) =>
    onChange(mapKeys(values, (name) => (name === from ? to : name)));
  return (
    <>
      {names.map((name, index) => (
        <div className="item" key={index}>
          <NameInput label={t("Field name")} value={name} taken={names} onChange={(to) => rename(name, to)} />
          {children(name, values[name], (value) => onChange(withKey(values, name, value)))}
          <button
            className="link danger"
            aria-label={t("Remove {name}", { name })}
            onClick={() => onChange(withKey(values, name, undefined))}
          >
            {t("Remove")}
          </button>
        </div>
      ))}
      <button className="link" onClick={() => onChange(withKey(values, freeName("field", names), blank))}>
        + {t("Add a field")}
      </button>
    </>
  );
}
