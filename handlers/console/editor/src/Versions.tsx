/** The published versions: what differs between any two, and restoring one. */

import { useEffect, useState } from "react";
import { call } from "./api";
import { Labelled } from "./controls";
import type { Values } from "./graph";
import { asText, title } from "./schema";
import type { Draft } from "./useDraft";

interface Version {
  version: number;
  author: string;
  note: string;
  createdAt: number;
  published: boolean;
}

interface Page {
  versions: Version[];
  nextOffset: number | null;
}

/** One line for each setting, so that only those that differ need be shown. */
function lines(value: unknown, path = ""): string[] {
  if (value == null || value === "") return [];
  if (typeof value !== "object") return [`${path && `${path}: `}${asText(value)}`];
  return Object.entries(value).flatMap(([key, each]) => lines(each, path ? `${path}.${key}` : key));
}

function Difference({ part, id, change, before, after }: Values) {
  const [old, now] = part === "edge" ? [[], []] : [lines(before), lines(after)];
  const shown = [
    ...old.filter((line) => !now.includes(line)).map((line) => ["bad", `− ${line}`]),
    ...now.filter((line) => !old.includes(line)).map((line) => ["good", `+ ${line}`]),
  ];
  return (
    <div className="field">
      <div className="small">
        {title(change)} {part !== "loop" && part} <strong>{id}</strong>
      </div>
      {shown.length > 0 && (
        <pre className="diff text">
          {shown.map(([tone, line]) => (
            <span key={line} className={tone}>
              {line}
            </span>
          ))}
        </pre>
      )}
    </div>
  );
}

export function Versions({
  draft,
  restore,
  report,
}: {
  draft: Draft;
  restore?: (version: number) => void;
  report: (error: unknown) => void;
}) {
  const { slug, revision } = draft.saved;
  const [page, setPage] = useState<Page>();
  const [pair, setPair] = useState({ before: "published", after: "draft" });
  const [changes, setChanges] = useState<Values[]>();
  const load = (offset: number, earlier: Version[]) =>
    call<Page>("versions", { slug, offset }).then(
      (next) => setPage({ ...next, versions: [...earlier, ...next.versions] }),
      report,
    );

  useEffect(() => void load(0, []), [revision]);
  useEffect(() => {
    let current = true;
    const [before, after] = [pair.before, pair.after].map((which) => Number(which) || which);
    call<Values>("compare", { slug, before, after }).then(
      (found) => current && setChanges(found.changes),
      report,
    );
    return () => void (current = false);
  }, [pair, revision]);

  if (!page) return null;
  if (!page.versions.length)
    return <p className="empty">No versions yet. Save &amp; enable makes the first.</p>;
  return (
    <>
      <ul className="versions">
        {page.versions.map(({ version, author, note, createdAt, published }) => (
          <li key={version} className="row">
            <div className="grow">
              <strong>Version {version}</strong> {published && <span className="badge good">Published</span>}
              <p className="hint">
                {[
                  author,
                  new Date(createdAt * 1000).toLocaleString("en", {
                    dateStyle: "medium",
                    timeStyle: "short",
                  }),
                  note,
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </p>
            </div>
            <button
              disabled={!restore}
              aria-label={`Restore version ${version}`}
              onClick={() => restore!(version)}
            >
              Restore
            </button>
          </li>
        ))}
      </ul>
      {page.nextOffset && (
        <button className="link" onClick={() => load(page.nextOffset!, page.versions)}>
          Older versions
        </button>
      )}
      <div className="pair">
        {(["before", "after"] as const).map((side) => (
          <Labelled key={side} label={side === "before" ? "Compare" : "With"}>
            {(id) => (
              <select
                id={id}
                value={pair[side]}
                onChange={({ target }) => setPair({ ...pair, [side]: target.value })}
              >
                <option value="draft">Saved draft</option>
                <option value="published">Published</option>
                {page.versions.map(({ version }) => (
                  <option key={version} value={version}>
                    Version {version}
                  </option>
                ))}
              </select>
            )}
          </Labelled>
        ))}
      </div>
      {draft.dirty && <p className="hint">Save the draft to compare your latest edits.</p>}
      {changes?.length === 0 && <p className="empty">They are the same.</p>}
      {changes?.map((each) => (
        <Difference key={`${each.part} ${each.id}`} {...each} />
      ))}
    </>
  );
}
