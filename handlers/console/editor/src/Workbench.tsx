/** The toolbar, the canvas and the side panel. */

import { useReactFlow } from "@xyflow/react";
import { useState } from "react";
import type { Reading } from "./api";
import { arrange, GAP } from "./arrange";
import { Canvas, FIT } from "./Canvas";
import { useCatalogue } from "./catalogue";
import * as graph from "./graph";
import { LoopInspector, NodeInspector } from "./Inspector";
import { NodePicker } from "./NodePicker";
import { useTestRun } from "./run";
import { title } from "./schema";
import { TestPanel } from "./TestPanel";
import { useDraft } from "./useDraft";
import { useNotice } from "./useNotice";
import { useShortcuts } from "./useShortcuts";
import { useVerdict } from "./useVerdict";
import { Versions } from "./Versions";

const TABS = ["Edit", "Test", "Versions"] as const;
const ROW = graph.NODE_SIZE.height + GAP;

export function Workbench({ first }: { first: Reading }) {
  const { kinds } = useCatalogue();
  const flow = useReactFlow();
  const draft = useDraft(first);
  const { loop, saved, dirty, change } = draft;
  const { notice, busy, attempt, report } = useNotice(draft);
  const verdict = useVerdict(loop);
  const test = useTestRun(saved.slug, report);
  const [selected, setSelected] = useState<string>();
  const [tab, setTab] = useState<(typeof TABS)[number]>("Edit");
  const [picking, setPicking] = useState(false);

  const node = loop.nodes.find(({ id }) => id === selected);
  const faults = [...verdict.faults, ...verdict.conflicts];
  const locked = busy || !saved.mayWrite;
  const select = (id?: string) => {
    setSelected(id);
    if (id) setTab("Edit");
  };

  /** Below the selected node, and joined to its first free port. */
  function add(fresh: graph.LoopNode, after = node) {
    const id = graph.freeName(fresh.id, graph.takenIds(loop));
    const lowest = loop.nodes.toSorted((a, b) => a.position!.y - b.position!.y).at(-1);
    const { x, y } = (after ?? lowest)?.position ?? { x: 0, y: 0 };
    const port =
      after &&
      fresh.kind !== "input" &&
      kinds[after.kind].ports.find((each) => !graph.targetOf(loop, after.id, each));
    const added = graph.add(loop, { position: { x, y: y + ROW }, ...fresh, id });
    change(() => (port && !fresh.position ? graph.connect(added, after.id, port, id) : added));
    select(id);
    flow.fitView(FIT);
  }
  const duplicate = () => node && node.kind !== "input" && add(node);
  const tidy = () => {
    change(arrange);
    flow.fitView(FIT);
  };
  const save = () => attempt(async () => void (await draft.save(false)));
  const publish = () =>
    attempt(async () => {
      const { publishedVersion } = await draft.save(true);
      return (
        <>
          Version {publishedVersion} is enabled. Run it in chat with <code>/loops run {saved.slug}</code>.
        </>
      );
    });
  const restore = (version: number) =>
    attempt(() =>
      draft
        .restore(version)
        .then(() => `The draft is now version ${version}. Undo brings back what you had.`),
    );
  const runTest = (inputs: graph.Values) =>
    attempt(async () => {
      if (dirty) await draft.save(false);
      await test.start(inputs);
    });

  useShortcuts({
    n: () => setPicking(true),
    "mod+d": duplicate,
    "mod+z": draft.undo,
    "mod+shift+z": draft.redo,
    "mod+y": draft.redo,
    "mod+s": save,
  });

  const shownFaults = faults.filter((fault) => !node || tab !== "Edit" || fault.node === node.id);
  // A draft written as JSON may hold edges that can't be drawn, and so can't be clicked.
  const kindOf = (id: string) => kinds[loop.nodes.find((each) => each.id === id)?.kind ?? ""];
  const drawable = loop.edges.filter(
    ({ source, port, target }) =>
      kindOf(source)?.ports.includes(port) && kindOf(target) && kindOf(target) !== kinds.input,
  );
  return (
    <>
      <div className="bar row">
        <h1>{loop.name || saved.slug}</h1>
        <span className={`badge ${saved.state === "enabled" ? "good" : "plain"}`}>
          {title(saved.state)}
          {saved.publishedVersion && ` · version ${saved.publishedVersion}`}
        </span>
        <span className="grow muted small" id="standing">
          {!saved.mayWrite
            ? `Only ${saved.owner} or an operator can save it`
            : dirty
              ? "Unsaved changes"
              : saved.unpublishedChanges
                ? "Draft saved"
                : "Saved"}
        </span>
        <button onClick={() => setTab("Test")}>Test draft</button>
        <button disabled={locked || !dirty} onClick={save}>
          Save draft
        </button>
        <button disabled={locked} className="primary" onClick={publish}>
          Save &amp; enable
        </button>
      </div>
      {notice}
      <div className="bench">
        <div className="canvas">
          <div className="tools" role="toolbar" aria-label="Drawing">
            <button onClick={() => setPicking(true)}>
              Add node <kbd>N</kbd>
            </button>
            <button disabled={!node || node.kind === "input"} title="Ctrl+D" onClick={duplicate}>
              Duplicate
            </button>
            <button
              disabled={!node}
              title="Delete"
              onClick={() => change((old) => graph.remove(old, [node!.id]))}
            >
              Delete
            </button>
            <button onClick={tidy}>Arrange</button>
            <button disabled={!draft.canUndo} title="Ctrl+Z" onClick={draft.undo}>
              Undo
            </button>
            <button disabled={!draft.canRedo} title="Ctrl+Shift+Z" onClick={draft.redo}>
              Redo
            </button>
            {drawable.length < loop.edges.length && (
              <button className="danger" onClick={() => change((old) => ({ ...old, edges: drawable }))}>
                Remove stray edges
              </button>
            )}
          </div>
          <Canvas
            loop={loop}
            change={change}
            faults={faults}
            steps={test.run?.nodes ?? []}
            selected={selected}
            select={select}
          />
        </div>
        <aside className="side">
          <div role="tablist">
            {TABS.map((each) => (
              <button key={each} role="tab" aria-selected={each === tab} onClick={() => setTab(each)}>
                {each}
              </button>
            ))}
          </div>
          <div
            key={node ? loop.nodes.indexOf(node) : "loop"}
            role="tabpanel"
            aria-label="Edit"
            hidden={tab !== "Edit"}
          >
            <div className="field-head">
              <h2>{node ? title(node.action ?? node.kind) : "Loop"}</h2>
              {node && (
                <button className="link" onClick={() => select()}>
                  Loop settings
                </button>
              )}
            </div>
            {node ? (
              <NodeInspector
                loop={loop}
                change={change}
                node={node}
                select={select}
                model={verdict.models[node.id]}
              />
            ) : (
              <LoopInspector loop={loop} change={change} />
            )}
          </div>
          <div role="tabpanel" aria-label="Test" hidden={tab !== "Test"}>
            <TestPanel inputs={loop.inputs} test={test} busy={busy} start={runTest} attempt={attempt} />
          </div>
          {tab === "Versions" && (
            <div role="tabpanel" aria-label="Versions">
              <Versions draft={draft} restore={locked ? undefined : restore} report={report} />
            </div>
          )}
          {shownFaults.length > 0 && (
            <ul className="faults notice bad" aria-label="Problems">
              {shownFaults.map(({ node: id, message }) => (
                <li key={`${id} ${message}`}>
                  {id && id !== node?.id && (
                    <button className="link" onClick={() => select(id)}>
                      {id}
                    </button>
                  )}{" "}
                  {message}
                </li>
              ))}
            </ul>
          )}
        </aside>
      </div>
      {picking && (
        <NodePicker
          hasInput={loop.nodes.some(({ kind }) => kind === "input")}
          onPick={(choice) => add(choice.node)}
          onClose={() => setPicking(false)}
        />
      )}
    </>
  );
}
