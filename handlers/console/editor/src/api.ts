/** The loop operations, as the signed-in person. */

import type { Definition } from "./graph";

export interface Fault {
  node: string | null;
  message: string;
}

export interface Verdict {
  faults: Fault[];
  /** Settings that a node's model would refuse. */
  conflicts: Fault[];
  /** The model that each inference node would call. */
  models: Record<string, string>;
}

export interface Summary {
  slug: string;
  state: string;
  revision: number;
  publishedVersion: number | null;
  unpublishedChanges: boolean;
  mayWrite: boolean;
  owner: string;
}

export type Reading = Summary & { definition: Definition };

export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: { errors?: { path: string; message: string }[] } = {},
  ) {
    super(message);
  }
}

export async function call<T>(operation: string, payload: object = {}): Promise<T> {
  const token = document.querySelector<HTMLMetaElement>("meta[name=csrf-token]")!.content;
  const receipt = await fetch(`/console/api/loops/${operation}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRF-Token": token },
    body: JSON.stringify(payload),
  })
    .then((response) => response.json())
    .catch(() => {
      throw new Refusal(
        "unreachable",
        "The bot did not answer. Your edits are still here: try again in a moment.",
      );
    });
  if (receipt.ok === true) return receipt;
  throw new Refusal(receipt.error.code, receipt.error.message, receipt.error.details);
}
