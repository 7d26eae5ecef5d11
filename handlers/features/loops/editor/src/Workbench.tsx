/** The toolbar, the canvas and the side panel. */

import { useEffect, useState } from "react";
import type { Fault, Reading } from "./api";
import { arrange, GAP } from "./arrange";
import { Banners } from "./Banners";
import { Canvas } from "./Canvas";
import { choices, useCatalogue } from "./catalogue";
import { Chooser } from "./Chooser";
import * as graph from "./graph";
import { HistoryPanel } from "./HistoryPanel";
import { LoopInspector, NodeInspector } from "./Inspector";
import { useTestRun } from "./run";
import { title } from "./schema";
import { type Tab, Tabs } from "./Tabs";
import { TestPanel } from "./TestPanel";
import { t } from "./texts";
import { Tools } from "./Tools";
import { useDraft } from "./useDraft";
import { useLive } from "./useLive";
import { useNotice } from "./useNotice";
import { useSaving } from "./useSaving";
import { useShortcuts } from "./useShortcuts";
import { useVerdict } from "./useVerdict";
import { useView } from "./useView";
import { own } from "./values";

const ROW = graph.NODE_SIZE.height + GAP;
// Where the focus goes: to the first of these that is there.
const MAIN_FIELD = ["#settings :is(textarea, input)", "#settings :is(select, button)", "#edit input"];
const TEST_FIELD = ["#test :is(textarea, input, select)", "#test button"];
const CANVAS = [".react-flow__node.selected", "#add"];

export function Workbench({ first, user }: { first: Reading; user: string }) {
  const catalogue = useCatalogue();
  const view = useView();
  // What is kept in the tab is one person's, and is for one loop, not for a later one of the same slug.
  const key = `${user} ${first.slug} ${first.createdAt}`;
  const live = useLive(first);
  const draft = useDraft(`draft ${key}`, first, live);
  const test = useTestRun(`test ${key}`, first.slug);
  const { loop, dirty, change } = draft;
  const { notice, busy, attempt, report } = useNotice(
    live.trouble?.code === "unreachable" ? undefined : live.trouble,
  );
  const saving = useSaving(first.slug, draft, test, attempt);
  const { faults, models } = useVerdict(loop, !live.trouble);
  const [selected, setSelected] = useState<string>();
  const [tab, setTab] = useState<Tab>(test.going ? "Test" : "Edit");
  const [picking, setPicking] = useState(false);
  const [focus, setFocus] = useState<string[]>([]);
  useEffect(() => {
    const found = focus.map((selector) => document.querySelector<HTMLElement>(selector));
    found.find(Boolean)?.focus();
  }, [focus]);

  const saved = live.summary;
  const node = loop.nodes.find(({ id }) => id === selected);
  const select = (id?: string) => {
    setSelected(id);
    if (id) setTab("Edit");
  };
  const edit = (id: string) => {
    select(id);
    setFocus([...MAIN_FIELD]);
  };

  /** Below the selected node, and joined to its first free port. */
  function add(fresh: graph.LoopNode) {
    const id = graph.freeName(fresh.id, graph.takenIds(loop));
    const lowest = loop.nodes.toSorted((a, b) => a.position!.y - b.position!.y).at(-1);
    const { x, y } = (node ?? lowest)?.position ?? { x: 0, y: 0 };
    const ports = node && fresh.kind !== "input" && !fresh.position ? catalogue.kinds[node.kind].ports : [];
    const port = ports.find((each) => !graph.targetOf(loop, node!.id, each));
    const added = graph.add(loop, { position: { x, y: y + ROW }, ...fresh, id });
    change(() => (port ? graph.connect(added, node!.id, port, id) : added));
    edit(id);
  }
  const duplicate = node && node.kind !== "input" ? () => add(node) : undefined;
  const remove =
    node || loop.edges.some((edge) => graph.edgeId(edge) === selected)
      ? () => change((old) => graph.remove(old, [selected!], [selected!]))
      : undefined;
  const removeByKey = (target: Element) => {
    if (!remove || tab !== "Edit" || !(target === document.body || target.closest(".canvas"))) return;
    remove();
    setFocus([...CANVAS]);
  };
  const tidy = () => {
    change(arrange);
    view.frame(draft.latest().loop);
  };
  const openTest = () => {
    setTab("Test");
    setFocus([...TEST_FIELD]);
  };

  useShortcuts({
    n: () => setPicking(true),
    delete: removeByKey,
    backspace: removeByKey,
    escape: (target) => target.closest(".side") && setFocus([...CANVAS]),
    "mod+d": () => duplicate?.(),
    "mod+z": draft.undo,
    "mod+shift+z": draft.redo,
    "mod+y": draft.redo,
    "mod+s": saving.save,
  });

  const hasInput = loop.nodes.some(({ kind }) => kind === "input");
  const standing = dirty ? "Unsaved changes" : saved.unpublishedChanges ? "Draft saved" : "Saved";
  return (
    <>
      <div className="bar row" aria-busy={busy || undefined}>
        <h1>{loop.name || saved.slug}</h1>
        <span className={`badge ${saved.state === "enabled" && !live.trouble ? "good" : "plain"}`} id="state">
          {title(saved.state)}
          {saved.publishedVersion && ` · ${t("version {version}", { version: saved.publishedVersion })}`}
        </span>
        <span className="grow muted small" id="standing" aria-live="polite">
          {saved.mayWrite
            ? t(standing)
            : t("Only {owner} or an operator can save it", { owner: saved.owner })}
        </span>
        <button onClick={openTest}>{t("Test draft")}</button>
        <button disabled={!saved.mayWrite} title="Ctrl+S" onClick={saving.save}>
          {t("Save draft")}
        </button>
        <button disabled={!saved.mayWrite} className="primary" onClick={saving.publish}>
          {t("Save & enable")}
        </button>
      </div>
      <div className="banners">
        {notice}
        <Banners live={live} draft={draft} attempt={attempt} />
      </div>
      <div className="bench">
        <div className="canvas">
          <Tools
            draft={draft}
            add={() => setPicking(true)}
            duplicate={duplicate}
            remove={remove}
            arrange={tidy}
          />
          <Canvas
            loop={loop}
            change={change}
            faults={faults}
            steps={test.run?.nodes ?? []}
            selected={selected}
            select={select}
            unselect={(id) => setSelected((old) => (old === id ? undefined : old))}
            edit={edit}
          />
        </div>
        <div className="side">
          <Tabs tab={tab} setTab={setTab} />
          <div
            key={node ? loop.nodes.indexOf(node) : "loop"}
            id="edit"
            role="tabpanel"
            tabIndex={-1}
            aria-label={t("Edit")}
            hidden={tab !== "Edit"}
          >
            <div className="field-head">
              <h2>{node ? title(node.action ?? node.kind) : t("Loop")}</h2>
              {node && (
                <button className="link" onClick={() => (select(), setFocus([...MAIN_FIELD]))}>
                  {t("Loop settings")}
                </button>
              )}
            </div>
            {node ? (
              <NodeInspector
                loop={loop}
                change={change}
                node={node}
                select={select}
                model={own(models, node.id)}
              />
            ) : (
              <LoopInspector loop={loop} change={change} />
            )}
          </div>
          <div id="test" role="tabpanel" aria-label={t("Test")} hidden={tab !== "Test"}>
            <TestPanel inputs={loop.inputs} test={test} start={saving.runTest} attempt={attempt} />
          </div>
          {tab === "History" && (
            <div role="tabpanel" aria-label={t("History")}>
              <HistoryPanel
                live={saved}
                dirty={dirty}
                restore={saved.mayWrite ? saving.restore : undefined}
                report={report}
              />
            </div>
          )}
          <Problems
            faults={faults.filter((fault) => !node || tab !== "Edit" || fault.node === node.id)}
            shown={tab === "Edit" ? node?.id : undefined}
            edit={edit}
          />
        </div>
      </div>
      {picking && (
        <Chooser
          label={t("Add a node")}
          choices={choices(catalogue).filter(({ kind }) => !(hasInput && kind === "input"))}
          empty={t("Nothing matches. Try fewer letters.")}
          onChoose={add}
          onClose={() => setPicking(false)}
        />
      )}
    </>
  );
}

/** `shown` is the node whose settings are open. A fault of any other leads to its node. */
function Problems({ faults, shown, edit }: { faults: Fault[]; shown?: string; edit: (id: string) => void }) {
  if (!faults.length) return null;
  return (
    <ul className="faults notice bad" aria-label={t("Problems")} tabIndex={0}>
      {faults.map(({ node, message }) => (
        <li key={`${node} ${message}`}>
          {node && node !== shown && (
            <button className="link" onClick={() => edit(node)}>
              {node}
            </button>
          )}{" "}
          {message}
        </li>
      ))}
    </ul>
  );
}
