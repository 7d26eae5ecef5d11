/** A form for any part of a definition, built from its JSON schema. */

import type { ReactNode } from "react";
import { BindingField } from "./BindingField";
import { useCatalogue } from "./catalogue";
import { type Control, Labelled, ReadInput } from "./controls";
import { Entries } from "./Entries";
import { blank, plain, type Schema, title } from "./schema";
import { t, term } from "./texts";
import { jsonReader, numberReader, type Values, withKey } from "./values";

interface FormProps {
  schema: Schema;
  values: Values;
  /** `key` says which field changed. */
  onChange: (values: any, key: string) => void;
  omit?: string[];
}

export function Form({ schema, values, onChange, omit = [] }: FormProps) {
  return Object.entries<Schema>(schema.properties)
    .filter(([key]) => !omit.includes(key))
    .map(([key, each]) => (
      <Field
        key={key}
        label={title(key)}
        schema={each}
        value={values[key]}
        onChange={(value) => onChange(withKey(values, key, value), key)}
      />
    ));
}

export function Field({
  label,
  schema,
  extra,
  ...control
}: Control & { label: string; schema: Schema; extra?: ReactNode }) {
  const { defs } = useCatalogue();
  const shape = plain(schema, defs);
  const { value, onChange } = control;
  const hint = shape.description && term(shape.description);
  const entry = shape.patternProperties && Object.values<Schema>(shape.patternProperties)[0];
  if (shape.discriminator)
    return <BindingField label={label} hint={hint} optional={shape.nullable} {...control} />;
  if (shape.type === "boolean") {
    return (
      <label className="field tick">
        <input
          type="checkbox"
          checked={value ?? shape.default ?? false}
          onChange={({ target }) => onChange(target.checked)}
        />{" "}
        {label}
      </label>
    );
  }
  if (shape.properties) {
    const toggle = shape.nullable && (
      <button
        className="link"
        aria-label={t(value ? "Remove {name}" : "Add {name}", { name: label })}
        onClick={() => onChange(value ? undefined : blank(shape, defs))}
      >
        {value ? t("Remove") : `+ ${t("Add")}`}
      </button>
    );
    return (
      <Labelled label={label} hint={hint} extra={toggle}>
        {() =>
          value && (
            <div className="item">
              <Form schema={shape} values={value} onChange={onChange} />
            </div>
          )
        }
      </Labelled>
    );
  }
  return (
    <Labelled label={label} hint={hint} extra={extra}>
      {(id) =>
        entry ? (
          <Entries values={value ?? {}} blank={blank(entry, defs)} onChange={onChange}>
            {(name, each, change) => (
              <Field label={t("Type of {name}", { name })} schema={entry} value={each} onChange={change} />
            )}
          </Entries>
        ) : (
          <Single id={id} shape={shape} {...control} />
        )
      }
    </Labelled>
  );
}

function Single({ shape, ...control }: Control & { shape: Schema }) {
  const { id, value, onChange, placeholder } = control;
  if (shape.enum) {
    return (
      <select id={id} value={value ?? ""} onChange={({ target }) => onChange(target.value || undefined)}>
        {shape.nullable && <option value="">{placeholder}</option>}
        {shape.enum.map((each: string) => (
          <option key={each} value={each}>
            {title(each)}
          </option>
        ))}
      </select>
    );
  }
  if (shape.type === "number" || shape.type === "integer")
    return <ReadInput {...control} placeholder={placeholder ?? shape.default} read={numberReader(shape)} />;
  if (shape.type !== "string")
    return <ReadInput {...control} read={jsonReader(shape.type === "array" ? "list" : "object")} long />;
  // No maxLength, which would cut pasted text short. The bot refuses what is too long.
  const Box = shape.maxLength >= 1000 ? "textarea" : "input";
  return (
    <Box
      id={id}
      className="short"
      value={value ?? ""}
      placeholder={placeholder}
      onChange={({ target }) => onChange(target.value || (shape.nullable ? undefined : ""))}
    />
  );
}
