/** The published versions and the saved drafts: what differs between any two, and restoring one. */

import { useEffect, useState } from "react";
import { call, type Summary } from "./api";
import { Labelled } from "./controls";
import { lines, title } from "./schema";
import { dateTime, t } from "./texts";
import type { Values } from "./values";

const PAGE = 10;

interface Entry {
  /** As the operations name it: 3 for a version, "r12" for a draft. */
  which: number | string;
  name: string;
  badge?: string;
  about: string;
}

interface Props {
  live: Summary;
  dirty: boolean;
  restore?: (which: number | string, name: string) => void;
  report: (error: unknown) => void;
}

function useEntries(operation: "versions" | "drafts", { live, report }: Props) {
  const [page, setPage] = useState<{ rows: Values[]; nextOffset: number | null }>();
  const load = (offset: number, earlier: Values[]) =>
    call<Values>(operation, { slug: live.slug, offset, limit: PAGE }).then(
      (next) => setPage({ rows: [...earlier, ...next[operation]], nextOffset: next.nextOffset }),
      report,
    );
  useEffect(() => void load(0, []), [live.revision]);
  const entries = page?.rows.map(({ version, revision, published, author, createdAt, note }): Entry => ({
    which: version ?? `r${revision}`,
    name: version ? t("Version {version}", { version }) : t("Draft {revision}", { revision }),
    badge: published ? t("Published") : revision === live.lastDraft.revision ? t("Latest") : undefined,
    about: [author, dateTime(createdAt), note].filter(Boolean).join(" · "),
  }));
  return { entries, more: page?.nextOffset ? () => load(page.nextOffset!, page.rows) : undefined };
}

export function HistoryPanel(props: Props) {
  const [versions, drafts] = [useEntries("versions", props), useEntries("drafts", props)];
  if (!versions.entries || !drafts.entries) return null;
  return (
    <>
      <h2>{t("Versions")}</h2>
      <List {...versions} restore={props.restore} />
      {!versions.entries.length && (
        <p className="hint">{t("No versions yet. Save & enable makes the first.")}</p>
      )}
      <h2>{t("Saved drafts")}</h2>
      <List {...drafts} restore={props.restore} />
      <h2>{t("Differences")}</h2>
      <Comparison {...props} entries={[...versions.entries, ...drafts.entries]} />
    </>
  );
}

function List({ entries, more, restore }: ReturnType<typeof useEntries> & Pick<Props, "restore">) {
  return (
    <>
      <ul className="versions">
        {entries?.map(({ which, name, badge, about }) => (
          <li key={which} className="row">
            <div className="grow">
              <strong>{name}</strong> {badge && <span className="badge good">{badge}</span>}
              <p className="hint">{about}</p>
            </div>
            <button
              disabled={!restore}
              aria-label={t("Restore {name}", { name })}
              onClick={() => restore!(which, name)}
            >
              {t("Restore")}
            </button>
          </li>
        ))}
      </ul>
      {more && (
        <button className="link" onClick={more}>
          {t("Show older ones")}
        </button>
      )}
    </>
  );
}

function Comparison({ live, dirty, report, entries }: Props & { entries: Entry[] }) {
  const earlier = live.publishedVersion ? "published" : String((entries[1] ?? entries[0]).which);
  const [pair, setPair] = useState({ before: earlier, after: "draft" });
  const [changes, setChanges] = useState<Values[]>();
  useEffect(() => {
    let current = true;
    const [before, after] = [pair.before, pair.after].map((which) => Number(which) || which);
    call<Values>("compare", { slug: live.slug, before, after }).then(
      (found) => current && setChanges(found.changes),
      report,
    );
    return () => void (current = false);
  }, [pair, live.revision]);
  return (
    <>
      <div className="pair">
        {(["before", "after"] as const).map((side) => (
          <Labelled key={side} label={side === "before" ? t("Compare") : t("With")}>
            {(id) => (
              <select
                id={id}
                value={pair[side]}
                onChange={({ target }) => setPair({ ...pair, [side]: target.value })}
              >
                <option value="draft">{t("Latest draft")}</option>
                {live.publishedVersion && <option value="published">{t("Published")}</option>}
                {entries.map(({ which, name }) => (
                  <option key={which} value={which}>
                    {name}
                  </option>
                ))}
              </select>
            )}
          </Labelled>
        ))}
      </div>
      {dirty && <p className="hint">{t("Save the draft to compare your latest edits.")}</p>}
      {changes?.length === 0 && <p className="empty">{t("They are the same.")}</p>}
      {changes?.map((each) => (
        <Difference key={`${each.part} ${each.id}`} {...each} />
      ))}
    </>
  );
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
        {title(change)} · {part !== "loop" && title(part)} <strong>{part === "loop" ? title(id) : id}</strong>
      </div>
      {shown.length > 0 && (
        <pre className="difference text" tabIndex={0}>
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
