/** The inputs for a test run, and what each node really gave. */

import { Fragment, useState } from "react";
import { JsonInput, Labelled } from "./controls";
import { type Definition, type Values, withKey } from "./graph";
import { type Step, tone, type useTestRun, wholeOutput } from "./run";
import { asText, title } from "./schema";

interface Acting {
  test: ReturnType<typeof useTestRun>;
  attempt: (work: () => Promise<void>) => void;
}

export function TestPanel({
  inputs,
  test,
  attempt,
  busy,
  start,
}: Acting & { inputs: Definition["inputs"]; busy: boolean; start: (inputs: Values) => void }) {
  const [values, setValues] = useState<Values>({});
  const { run } = test;
  const going = !!run && !run.outcome;
  const given = Object.fromEntries(
    Object.entries(values).filter(([key]) => inputs.some(({ name }) => name === key)),
  );
  return (
    <>
      <p className="hint">Saves the draft and runs it. Model calls and actions are real.</p>
      {inputs.map(({ name, type, about, default: preset }) => {
        const set = (value: unknown) => setValues(withKey(values, name, value));
        const placeholder = preset == null ? undefined : asText(preset);
        return (
          <Labelled key={name} label={name} hint={about} extra={<span className="hint">{type}</span>}>
            {(id) =>
              type === "text" ? (
                <textarea
                  id={id}
                  value={values[name] ?? ""}
                  placeholder={placeholder}
                  onChange={({ target }) => set(target.value || undefined)}
                />
              ) : (
                <JsonInput id={id} value={values[name]} placeholder={placeholder} onChange={set} />
              )
            }
          </Labelled>
        );
      })}
      <div className="row field">
        <button className="primary" disabled={busy || going} onClick={() => start(given)}>
          Run test
        </button>
        {going && <button onClick={() => attempt(() => test.steer("cancel"))}>Cancel</button>}
      </div>
      {run && (
        <section className="run" aria-label="Test run">
          <div className="row">
            <a href={`/console/tasks/${run.run}`} target="_blank">
              <strong>{run.run}</strong>
            </a>
            <span className={`badge ${tone(run.state)}`}>{title(run.state)}</span>
            <span className="grow number muted">
              {run.costUsd === null ? "cost unknown" : `$${run.costUsd.toFixed(4)}`}
            </span>
          </div>
          {run.error && <p className="wrong small text">{run.error}</p>}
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

const reveal = (element: Element | null) => void element?.scrollIntoView({ block: "nearest" });

function Visit({ step, test, attempt }: Acting & { step: Step }) {
  const [comment, setComment] = useState("");
  const asks = step.kind === "review" && test.run!.waitingFor?.step === step.step;
  const decide = (decision: string) =>
    attempt(() => test.steer("review", { decision, comment, step: step.step }));
  return (
    <li aria-label={step.node}>
      <div className="row spread">
        <strong>{step.node}</strong>
        <span className={`badge ${tone(step.state)}`}>
          {title(step.port && step.port !== "next" ? step.port : step.state)}
        </span>
      </div>
      {step.error && <p className="wrong small text">{step.error}</p>}
      <Value value={asks ? (step.details?.message ?? step.details) : step.output} attempt={attempt} />
      {asks ? (
        <div className="row field" ref={reveal}>
          <input
            aria-label="Comment"
            placeholder="Comment (optional)"
            value={comment}
            onChange={({ target }) => setComment(target.value)}
          />
          <button className="primary" onClick={() => decide("approve")}>
            Approve
          </button>
          <button onClick={() => decide("reject")}>Reject</button>
        </div>
      ) : (
        Object.keys(step.details ?? {}).length > 0 && (
          <details>
            <summary className="hint">Details</summary>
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
      <dl className="values">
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
      <pre className="text">{whole ?? asText(cut ? value.preview : value)}</pre>
      {cut && !whole && (
        <button className="link" onClick={() => attempt(() => wholeOutput(value.whole).then(setWhole))}>
          This is a preview. Show all {Number(value.characters).toLocaleString("en")} characters
        </button>
      )}
    </>
  );
}
