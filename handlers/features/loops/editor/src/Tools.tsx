/** The buttons above the canvas. */

import { useCatalogue } from "./catalogue";
import { t } from "./texts";
import type { Draft } from "./useDraft";

interface Props {
  draft: Draft;
  add: () => void;
  /** These two are missing while nothing is selected that they could act on. */
  duplicate?: () => void;
  remove?: () => void;
  arrange: () => void;
}

export function Tools({ draft, add, duplicate, remove, arrange }: Props) {
  const { kinds } = useCatalogue();
  const { loop } = draft;
  // A draft written as JSON may hold edges that can't be drawn, and so can't be clicked.
  const kindOf = (id: string) => kinds[loop.nodes.find((each) => each.id === id)?.kind ?? ""];
  const drawable = loop.edges.filter(
    ({ source, port, target }) =>
      kindOf(source)?.ports.includes(port) && kindOf(target) && kindOf(target) !== kinds.input,
  );
  return (
    <div className="tools" role="group" aria-label={t("Drawing")}>
      <button id="add" aria-keyshortcuts="N" onClick={add}>
        {t("Add node")} <kbd aria-hidden>N</kbd>
      </button>
      <button aria-disabled={!duplicate} title="Ctrl+D" onClick={duplicate}>
        {t("Duplicate")}
      </button>
      <button aria-disabled={!remove} title="Delete" onClick={remove}>
        {t("Delete")}
      </button>
      <button onClick={arrange}>{t("Arrange")}</button>
      <button aria-disabled={!draft.canUndo} title="Ctrl+Z" data-repeats onClick={draft.undo}>
        {t("Undo")}
      </button>
      <button aria-disabled={!draft.canRedo} title="Ctrl+Shift+Z" data-repeats onClick={draft.redo}>
        {t("Redo")}
      </button>
      {drawable.length < loop.edges.length && (
        <button className="danger" onClick={() => draft.change((old) => ({ ...old, edges: drawable }))}>
          {t("Remove stray edges")}
        </button>
      )}
    </div>
  );
}
