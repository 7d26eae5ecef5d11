/** What holds outside the draft: the live schedule, a lost bot, a newer draft, and the clashes of a merge. */

import type { Summary } from "./api";
import type { Definition } from "./graph";
import { lines, place } from "./schema";
import { dateTime, Prose, t } from "./texts";
import type { Draft } from "./useDraft";
import type { Live } from "./useLive";
import type { Attempt } from "./useNotice";

export function Banners({ live, draft, attempt }: { live: Live; draft: Draft; attempt: Attempt }) {
  const { trouble } = live;
  return (
    <>
      <Schedule live={live.summary} loop={draft.loop} />
      {trouble && (
        <div className="banner notice bad" role="alert" id="trouble">
          {trouble.code === "unreachable" ? (
            t("The bot can't be reached, so this page may be out of date. Your edits are kept in this tab.")
          ) : (
            <Prose text={trouble.message} />
          )}
        </div>
      )}
      <Newer draft={draft} attempt={attempt} />
      <Clashes draft={draft} />
    </>
  );
}

function Schedule({ live: { liveSchedule, publishedVersion }, loop }: { live: Summary; loop: Definition }) {
  if (!liveSchedule) return null;
  const { cron, timezone, nextTickAt, heldBy } = liveSchedule;
  const differs = loop.schedule?.cron !== cron || loop.schedule?.timezone !== timezone;
  const held = heldBy?.waitsForReview
    ? "Its ticks are skipped while {run} waits for a review."
    : "Its ticks are skipped until {run} has ended.";
  return (
    <div
      className={`banner notice small ${differs || heldBy?.waitsForReview ? "warn" : "plain"}`}
      id="schedule"
    >
      <Prose
        text={t("Version {version} runs on the schedule `{cron}` ({timezone}).", {
          version: publishedVersion!,
          cron,
          timezone,
        })}
      />{" "}
      {nextTickAt && t("The next tick is at {time}.", { time: dateTime(nextTickAt) })}{" "}
      {heldBy && t(held, heldBy as { run: string })}{" "}
      {heldBy?.maySee && <a href={`/console/tasks/${heldBy.run}`}>{t("Open {run}", { run: heldBy.run })}</a>}{" "}
      {differs && <strong>{t("The draft's change to it counts only after Save & enable.")}</strong>}
    </div>
  );
}

function Newer({ draft, attempt }: { draft: Draft; attempt: Attempt }) {
  if (!draft.newer) return null;
  const { author, createdAt } = draft.newer;
  const merge = () => draft.mergeSaved().then(() => t("Merged. Look it over, then save."));
  const take = () => draft.takeSaved().then(() => t("This is their draft. Undo brings yours back."));
  return (
    <div className="banner notice row warn" role="alert" id="newer">
      <div className="grow">
        {t("{author} saved a newer draft at {time}.", { author, time: dateTime(createdAt) })}{" "}
        {draft.dirty && t("Your edits are still here.")}
      </div>
      {draft.dirty && (
        <button className="primary" onClick={() => attempt(merge)}>
          {t("Merge both")}
        </button>
      )}
      <button onClick={() => attempt(take)}>{t("Take theirs")}</button>
    </div>
  );
}

function Clashes({ draft }: { draft: Draft }) {
  if (!draft.clashes.length) return null;
  const said = (value: unknown) =>
    value === undefined ? t("(removed)") : lines(value).join("\n") || t("(empty)");
  return (
    <section className="banner notice warn" aria-label={t("Clashes")}>
      {t("You both changed these, and yours is kept. Their whole draft stays under History.")}
      {draft.clashes.map((clash) => (
        <div key={clash.path.join(" ")} className="clash" role="group" aria-label={place(clash.path)}>
          <strong>{place(clash.path)}</strong>
          {(["mine", "theirs"] as const).map((side) => (
            <div key={side} className="row">
              <span className="grow text">{said(clash[side])}</span>
              <button onClick={() => draft.settle(clash, side)}>
                {side === "mine" ? t("Keep mine") : t("Use theirs")}
              </button>
            </div>
          ))}
        </div>
      ))}
    </section>
  );
}
