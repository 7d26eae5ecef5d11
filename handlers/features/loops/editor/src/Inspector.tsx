/** The side panel's forms: for the selected node, or for the loop. */

import { Offered, BindingField } from "./BindingField";
import { offeredTo, useCatalogue } from "./catalogue";
import { Labelled, NameInput, TypedInput } from "./controls";
import { Field, Form } from "./Form";
import * as graph from "./graph";
import { blank, type Schema, title } from "./schema";
import { t, term } from "./texts";
import type { Change } from "./useDraft";
import { withKey } from "./values";

interface Props {
  loop: graph.Definition;
  change: Change;
}

export function LoopInspector({ loop, change }: Props) {
  const { definition } = useCatalogue();
  return (
    <Form
      schema={definition}
      values={loop}
      omit={["nodes", "edges", "inputs"]}
      onChange={(each, key) => change(() => each, `loop ${key}`)}
    />
  );
}

export function NodeInspector({
  loop,
  change,
  node,
  select,
  model,
}: Props & { node: graph.LoopNode; select: (id: string) => void; model?: string }) {
  const catalogue = useCatalogue();
  const kind = catalogue.kinds[node.kind];
  const set = (next: graph.LoopNode, key?: string) =>
    change(
      (old) =>
        graph.rebind(
          graph.update(old, node.id, () => next),
          `${node.id}.data.`,
          renamedFields(node, next),
        ),
      key && `${node.id} ${key}`,
    );
  const rename = (id: string) => {
    change((old) => graph.renameNodes(old, new Map([[node.id, id]])));
    select(id);
  };
  return (
    <Offered value={offeredTo(catalogue, loop, node)}>
      <p className="hint">{term((node.action ? catalogue.actions[node.action] : kind).about)}</p>
      <div className="pair">
        <Labelled label={t("Id")}>
          {(id) => <NameInput id={id} value={node.id} taken={graph.takenIds(loop)} onChange={rename} />}
        </Labelled>
        <Field
          label={t("Label")}
          schema={kind.schema.properties.label}
          value={node.label}
          onChange={(label) => set({ ...node, label }, "label")}
        />
      </div>
      <div id="settings">
        {node.kind === "input" && <Inputs loop={loop} change={change} />}
        <Form
          schema={kind.schema}
          values={node}
          omit={["id", "label", "kind", "position", "settings", "action", "arguments"]}
          onChange={set}
        />
        {node.kind === "action" && <Arguments node={node} set={set} />}
      </div>
      {node.kind === "inference" && <Advanced node={node} set={set} model={model} />}
      <div className="pair">
        {kind.ports.map((port) => (
          <Labelled
            key={port}
            label={
              port === "next" ? t("Then go to") : t("On {port}, go to", { port: title(port).toLowerCase() })
            }
          >
            {(id) => (
              <select
                id={id}
                value={graph.targetOf(loop, node.id, port) ?? ""}
                onChange={({ target }) => change((old) => graph.connect(old, node.id, port, target.value))}
              >
                <option value="">{t("Not connected")}</option>
                {loop.nodes.map(
                  (each) =>
                    each !== node && each.kind !== "input" && <option key={each.id}>{each.id}</option>,
                )}
              </select>
            )}
          </Labelled>
        ))}
      </div>
    </Offered>
  );
}

/** The fields of an inference node's answer that have a new name in the same place. */
function renamedFields(before: graph.LoopNode, after: graph.LoopNode): graph.Names {
  const [old, now] = [before, after].map((node) => Object.keys(node.fields ?? {}));
  return new Map(old.length === now.length ? old.map((name, at) => [name, now[at]]) : []);
}

function Inputs({ loop, change }: Props) {
  const { defs } = useCatalogue();
  const { inputs } = loop;
  const names = inputs.map(({ name }) => name);
  const setAll = (all: typeof inputs, subject?: string) =>
    change((old) => ({ ...old, inputs: all }), subject);
  const rename = (index: number, name: string) =>
    // Of two inputs with one name, the other keeps the bindings.
    names.filter((each) => each === names[index]).length > 1
      ? setAll(inputs.with(index, { ...inputs[index], name }))
      : change((old) => graph.renameInputs(old, new Map([[names[index], name]])));
  return (
    <Labelled label={t("Inputs")}>
      {() => (
        <>
          {inputs.map((input, index) => {
            const set = (next: typeof input, key: string) =>
              setAll(inputs.with(index, next), `input ${index} ${key}`);
            return (
              <div className="item" key={index} role="group" aria-label={input.name}>
                <Labelled label={t("Name")}>
                  {(id) => (
                    <NameInput
                      id={id}
                      value={input.name}
                      taken={names}
                      onChange={(name) => rename(index, name)}
                    />
                  )}
                </Labelled>
                <Form schema={defs.Input} values={input} omit={["name", "default"]} onChange={set} />
                <Labelled label={t("Default")} hint={term(defs.Input.properties.default.description)}>
                  {(id) => (
                    <TypedInput
                      id={id}
                      label={t("Default")}
                      type={input.type}
                      value={input.default}
                      onChange={(value) => set(withKey(input, "default", value), "default")}
                    />
                  )}
                </Labelled>
                <button
                  className="link danger"
                  aria-label={t("Remove {name}", { name: input.name })}
                  onClick={() => setAll(inputs.toSpliced(index, 1))}
                >
                  {t("Remove")}
                </button>
              </div>
            );
          })}
          <button
            className="link"
            onClick={() =>
              setAll([...inputs, { ...blank(defs.Input, defs), name: graph.freeName("text", names) }])
            }
          >
            + {t("Add an input")}
          </button>
        </>
      )}
    </Labelled>
  );
}

interface Part {
  node: graph.LoopNode;
  set: (node: graph.LoopNode, key?: string) => void;
}

function Arguments({ node, set }: Part) {
  const { required, optional } = useCatalogue().actions[node.action];
  return Object.keys({ ...required, ...optional, ...node.arguments }).map((name) => (
    <BindingField
      key={name}
      label={title(name)}
      optional={!(name in required)}
      value={node.arguments[name]}
      onChange={(binding) => set({ ...node, arguments: withKey(node.arguments, name, binding) }, name)}
    />
  ));
}

function Advanced({ node, set, model }: Part & { model?: string }) {
  const { defs } = useCatalogue();
  const count = Object.keys(node.settings).length;
  const put = (key: string, value: unknown) => ({
    ...node,
    settings: withKey(node.settings, key, value),
  });
  return (
    <details className="advanced">
      <summary>
        {t("Advanced settings")}{" "}
        {count > 0 && <span className="badge busy">{t("{count} set", { count })}</span>}
      </summary>
      {Object.entries<Schema>(defs.Settings.properties).map(([key, schema]) => (
        <Field
          key={key}
          label={title(key)}
          schema={schema}
          placeholder={key === "model" && model ? t("Inherited: {model}", { model }) : t("Inherited")}
          value={node.settings[key]}
          onChange={(value) => set(put(key, value), key)}
          extra={
            key in node.settings && (
              <button
                className="link"
                aria-label={t("Reset {name}", { name: title(key) })}
                onClick={() => set(put(key, undefined))}
              >
                {t("Reset")}
              </button>
            )
          }
        />
      ))}
      <button disabled={!count} onClick={() => set({ ...node, settings: {} })}>
        {t("Reset all")}
      </button>
    </details>
  );
}
