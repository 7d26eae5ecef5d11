/** A form for any part of a definition, built from its JSON schema. */

import type { ReactNode } from "react";
import { BindingField } from "./BindingField";
import { useCatalogue } from "./catalogue";
import { type Control, JsonInput, Labelled, NameInput } from "./controls";
import { Entries } from "./Entries";
import { freeName, type Values, withKey } from "./graph";
import { blank, plain, type Schema, title } from "./schema";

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
  const entry = shape.patternProperties && Object.values<Schema>(shape.patternProperties)[0];
  if (shape.discriminator)
    return <BindingField label={label} hint={shape.description} optional={shape.nullable} {...control} />;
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
        aria-label={`${value ? "Remove" : "Add"} ${label}`}
        onClick={() => onChange(value ? undefined : blank(shape, defs))}
      >
        {value ? "Remove" : "+ Add"}
      </button>
    );
    return (
      <Labelled label={label} hint={shape.description} extra={toggle}>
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
    <Labelled label={label} hint={shape.description} extra={extra}>
      {(id) =>
        entry ? (
          <Entries values={value ?? {}} blank={blank(entry, defs)} onChange={onChange}>
            {(name, each, change) => (
              <Field label={`Type of ${name}`} schema={entry} value={each} onChange={change} />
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
  if (shape.type === "number" || shape.type === "integer") {
    const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity } = shape;
    const whole = shape.type === "integer";
    const fits = (each: any) =>
      (whole ? Number.isSafeInteger(each) : Number.isFinite(each)) &&
      each >= minimum &&
      each > exclusiveMinimum &&
      each <= maximum;
    const limits = [
      ["from", minimum],
      ["over", exclusiveMinimum],
      ["up to", maximum],
    ].filter(([, limit]) => Number.isFinite(limit));
    return (
      <JsonInput
        {...control}
        fits={fits}
        advice={`${[whole ? "Write a whole number" : "Write a number", ...limits.flat()].join(" ")}.`}
      />
    );
  }
  if (shape.type !== "string") return <JsonInput {...control} />;
  if (shape.pattern) return <NameInput id={id} value={value} taken={[]} onChange={onChange} />;
  const Box = shape.maxLength > 1000 ? "textarea" : "input";
  return (
    <Box
      id={id}
      value={value ?? ""}
      placeholder={placeholder}
      maxLength={shape.maxLength}
      onChange={({ target }) => onChange(target.value || (shape.nullable ? undefined : ""))}
    />
  );
}

/** The loop's inputs. */
export function InputList({
  inputs,
  onChange,
}: {
  inputs: Values[];
  onChange: (inputs: any[], subject?: string) => void;
}) {
  const { defs } = useCatalogue();
  const added = () => ({
    ...blank(defs.Input, defs),
    name: freeName(
      "text",
      inputs.map((each) => each.name),
    ),
  });
  return (
    <Labelled label="Inputs">
      {() => (
        <>
          {inputs.map((input, index) => (
            <div className="item" key={index}>
              <Form
                schema={defs.Input}
                values={input}
                onChange={(each, key) => onChange(inputs.with(index, each), `input ${index} ${key}`)}
              />
              <button
                className="link danger"
                aria-label={`Remove ${input.name}`}
                onClick={() => onChange(inputs.toSpliced(index, 1))}
              >
                Remove
              </button>
            </div>
          ))}
          <button className="link" onClick={() => onChange([...inputs, added()])}>
            + Add an input
          </button>
        </>
      )}
    </Labelled>
  );
}
