/** The loop operations, as the signed-in person. */

import type { Definition } from "./graph";
import { t } from "./texts";

export interface Fault {
  node: string | null;
  message: string;
}

export interface Verdict {
  faults: Fault[];
  /** What doesn't fit the config: settings that a node's model would refuse, and unknown repos. */
  conflicts: Fault[];
  /** The model that each inference node would call. */
  models: Record<string, string>;
}

export interface SavedDraft {
  revision: number;
  author: string;
  createdAt: number;
}

export interface LiveSchedule {
  cron: string;
  timezone: string;
  nextTickAt: number | null;
  heldBy: { run: string; waitsForReview: boolean; maySee: boolean } | null;
}

export interface Summary {
  slug: string;
  state: string;
  revision: number;
  publishedVersion: number | null;
  unpublishedChanges: boolean;
  mayWrite: boolean;
  owner: string;
  createdAt: number;
  lastDraft: SavedDraft;
  liveSchedule: LiveSchedule | null;
  /** Set if a secret in the input was masked. */
  warning?: string;
}

export type Reading = Summary & { definition: Definition };

/** The codes are the operations', and `unreachable` when it is not known whether the bot got the call. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: { errors?: { path: string; message: string }[] } = {},
  ) {
    super(message);
  }
}

export const codeOf = (error: unknown) => (error instanceof Refusal ? error.code : undefined);

const PATIENCE_MS = 20_000;

export async function call<T>(operation: string, payload: object = {}): Promise<T> {
  const token = document.querySelector<HTMLMetaElement>("meta[name=csrf-token]")!.content;
  const receipt = await fetch(`/console/api/loops/${operation}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRF-Token": token },
    body: JSON.stringify(payload),
    signal: AbortSignal.timeout(PATIENCE_MS),
  })
    .then((response) => response.json())
    .catch(() => undefined);
  if (receipt?.ok === true) return receipt;
  if (receipt?.error?.code)
    throw new Refusal(receipt.error.code, receipt.error.message, receipt.error.details);
  throw new Refusal(
    "unreachable",
    t("The bot did not answer. Your edits are still here: try again in a moment."),
  );
}
