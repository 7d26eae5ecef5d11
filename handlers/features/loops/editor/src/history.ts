/** Undo and redo over immutable values. */

export interface History<T> {
  past: T[];
  present: T;
  future: T[];
  /** What the last change was to. A run of changes to one thing, such as typing a word, is one step. */
  subject?: string;
}

const STEPS = 200;

export const begin = <T>(present: T): History<T> => ({ past: [], present, future: [] });

export function record<T>(history: History<T>, present: T, subject?: string): History<T> {
  if (present === history.present) return history;
  const continued = subject !== undefined && subject === history.subject;
  const past = continued ? history.past : [...history.past, history.present].slice(-STEPS);
  return { past, present, future: [], subject };
}

export function undo<T>(history: History<T>): History<T> {
  const { past, present, future } = history;
  return past.length
    ? { past: past.slice(0, -1), present: past.at(-1)!, future: [present, ...future] }
    : history;
}

export function redo<T>(history: History<T>): History<T> {
  const { past, present, future } = history;
  return future.length ? { past: [...past, present], present: future[0], future: future.slice(1) } : history;
}

/** With at most this many steps each way. */
export const shortened = <T>({ past, present, future }: History<T>, steps: number): History<T> => ({
  past: past.slice(Math.max(past.length - steps, 0)),
  present,
  future: future.slice(0, steps),
});
