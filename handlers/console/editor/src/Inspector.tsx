/** The side panel's forms: for the selected node, or for the loop. */

import { Offered, BindingField } from "./BindingField";
import { offeredTo, useCatalogue } from "./catalogue";
import { Labelled, NameInput } from "./controls";
import { Field, Form, InputList } from "./Form";
import * as graph from "./graph";
import { type Schema, title } from "./schema";
import type { Change } from "./useDraft";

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
    change((old) => graph.update(old, node.id, () => next), key && `${node.id} ${key}`);
  const rename = (id: string) => {
    change((old) => graph.rename(old, node.id, id));
    select(id);
  };
  return (
    <Offered value={offeredTo(catalogue, loop, node)}>
      <p className="hint">{(node.action ? catalogue.actions[node.action] : kind).about}</p>
      <div className="pair">
        <Labelled label="Id">
          {(id) => <NameInput id={id} value={node.id} taken={graph.takenIds(loop)} onChange={rename} />}
        </Labelled>
        <Field
          label="Label"
          schema={kind.schema.properties.label}
          value={node.label}
          onChange={(label) => set({ ...node, label }, "label")}
        />
      </div>
      {node.kind === "input" && (
        <InputList
          inputs={loop.inputs}
          onChange={(inputs, subject) => change((old) => ({ ...old, inputs }), subject)}
        />
      )}
      <Form
        schema={kind.schema}
        values={node}
        omit={["id", "label", "kind", "position", "settings", "action", "arguments"]}
        onChange={set}
      />
      {node.kind === "action" && <Arguments node={node} set={set} />}
      {node.kind === "inference" && <Advanced node={node} set={set} model={model} />}
      <div className="pair">
        {kind.ports.map((port) => (
          <Labelled key={port} label={port === "next" ? "Then go to" : `On ${port}, go to`}>
            {(id) => (
              <select
                id={id}
                value={graph.targetOf(loop, node.id, port) ?? ""}
                onChange={({ target }) => change((old) => graph.connect(old, node.id, port, target.value))}
              >
                <option value="">Not connected</option>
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
      onChange={(binding) => set({ ...node, arguments: graph.withKey(node.arguments, name, binding) }, name)}
    />
  ));
}

function Advanced({ node, set, model }: Part & { model?: string }) {
  const { defs } = useCatalogue();
  const count = Object.keys(node.settings).length;
  const put = (key: string, value: unknown) => ({
    ...node,
    settings: graph.withKey(node.settings, key, value),
  });
  return (
    <details className="advanced">
      <summary>Advanced settings {count > 0 && <span className="badge busy">{count} set</span>}</summary>
      {Object.entries<Schema>(defs.Settings.properties).map(([key, schema]) => (
        <Field
          key={key}
          label={title(key)}
          schema={schema}
          placeholder={key === "model" && model ? `Inherited: ${model}` : "Inherited"}
          value={node.settings[key]}
          onChange={(value) => set(put(key, value), key)}
          extra={
            key in node.settings && (
              <button
                className="link"
                aria-label={`Reset ${title(key)}`}
                onClick={() => set(put(key, undefined))}
              >
                Reset
              </button>
            )
          }
        />
      ))}
      <button disabled={!count} onClick={() => set({ ...node, settings: {} })}>
        Reset all
      </button>
    </details>
  );
}
