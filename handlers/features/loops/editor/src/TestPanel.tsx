/** The inputs for a test run, and what each node really gave. */

import { Fragment, useRef, useState } from "react";
import { Labelled, TypedInput } from "./controls";
import type { Definition } from "./graph";
import { type Step, type TestRun, tone, wholeOutput } from "./run";
import { title } from "./schema";
import { Prose, t } from "./texts";
import { asText, own, withKey } from "./values";

interface Acting {
  test: TestRun;
  attempt: (work: () => Promise<void>) => void;
}

export function TestPanel({
  inputs,
  test,
  attempt,
  start,
}: Acting & { inputs: Definition["inputs"]; start: () => void }) {
  const { run, going, values } = test;
  return (
    <>
      <p className="hint">{t("Saves the draft and runs it. Model calls and actions are real.")}</p>
      {inputs.map(({ name, type, about, default: preset }) => (
        <Labelled key={name} label={name} hint={about} extra={<span className="hint">{title(type)}</span>}>
          {(id) => (
            <TypedInput
              id={id}
              label={name}
              type={type}
              value={own(values, name)}
              placeholder={preset == null ? undefined : asText(preset)}
              onChange={(value) => test.setValues(withKey(values, name, value))}
            />
          )}
        </Labelled>
      ))}
      <div className="row field">
        <button className="primary" aria-disabled={going} onClick={() => going || start()}>
          {t("Run test")}
        </button>
        {going && <button onClick={() => attempt(() => test.steer("cancel"))}>{t("Cancel")}</button>}
      </div>
      {run && (
        <section className="run" aria-label={t("Test run")}>
          <div className="row">
            <a href={`/console/tasks/${run.run}`} target="_blank">
              <strong>{run.run}</strong>
            </a>
            <span className={`badge ${tone(run.state)}`} aria-live="polite">
              {title(run.state)}
            </span>
            <span className="grow number muted">
              {run.costUsd === null ? t("cost unknown") : dollars(run.costUsd)}
            </span>
          </div>
          {run.error && (
            <p className="wrong small text">
              <Prose text={run.error} />
            </p>
          )}
          <ol className="steps">
            {run.nodes.map((step) => (
              <Visit key={`${run.run} ${step.step}`} step={step} test={test} attempt={attempt} />
            ))}
          </ol>
        </section>
      )}
    </>
  );
}

/** An amount as the other pages write it. */
function dollars(amount: number) {
  if (amount > 0 && amount < 0.005) return "<$0.01";
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return `$${amount.toLocaleString("en", digits)}`.replace(/\.00$/, "");
}

const reveal = (element: Element | null) => void element?.scrollIntoView({ block: "nearest" });

function Visit({ step, test, attempt }: Acting & { step: Step }) {
  const [comment, setComment] = useState("");
  const box = useRef<HTMLInputElement>(null);
  const asks = step.kind === "review" && test.run!.waitingFor?.step === step.step;
  const decide = (decision: string) =>
    attempt(() => test.steer("review", { decision, comment, step: step.step }));
  const reject = () => {
    if (comment.trim()) return decide("reject");
    box.current!.setCustomValidity(t("Say what is wrong, then reject again."));
    box.current!.reportValidity();
  };
  return (
    <li aria-label={step.node}>
      <div className="row spread">
        <strong>{step.node}</strong>
        <span className={`badge ${tone(step.state)}`}>
          {title(step.port && step.port !== "next" ? step.port : step.state)}
        </span>
      </div>
      {step.error && (
        <p className="wrong small text">
          <Prose text={step.error} />
        </p>
      )}
      <Value value={asks ? (step.details?.message ?? step.details) : step.output} attempt={attempt} />
      {asks ? (
        <div className="row field" ref={reveal}>
          <input
            ref={box}
            aria-label={t("Comment")}
            placeholder={t("Comment (needed to reject)")}
            value={comment}
            onChange={({ target }) => {
              target.setCustomValidity("");
              setComment(target.value);
            }}
          />
          <button className="primary" onClick={() => decide("approve")}>
            {t("Approve")}
          </button>
          <button onClick={reject}>{t("Reject")}</button>
        </div>
      ) : (
        Object.keys(step.details ?? {}).length > 0 && (
          <details>
            <summary className="hint">{t("Details")}</summary>
            <Value value={step.details} attempt={attempt} />
          </details>
        )
      )}
    </li>
  );
}

function Value({ value, attempt }: { value: any; attempt: Acting["attempt"] }) {
  const [whole, setWhole] = useState<string>();
  if (value == null || asText(value) === "{}") return null;
  // A loop's own value may have these keys too, so only `output` is ever called.
  const cut = value.truncated === true && value.whole?.operation === "output";
  if (!cut && typeof value === "object" && !Array.isArray(value)) {
    return (
      <dl className="values" tabIndex={0}>
        {Object.entries(value).map(([name, each]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd className="text">{asText(each)}</dd>
          </Fragment>
        ))}
      </dl>
    );
  }
  return (
    <>
      <pre className="text" tabIndex={0}>
        {whole ?? asText(cut ? value.preview : value)}
      </pre>
      {cut && !whole && (
        <button className="link" onClick={() => attempt(() => wholeOutput(value.whole).then(setWhole))}>
          {t("This is a preview. Show all {count} characters", {
            count: Number(value.characters).toLocaleString("en"),
          })}
        </button>
      )}
    </>
  );
}
