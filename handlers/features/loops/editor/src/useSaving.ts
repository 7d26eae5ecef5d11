/** Saving, publishing, restoring and testing. None goes ahead while a box holds what can't be saved. */

import type { TestRun } from "./run";
import { t } from "./texts";
import type { Draft } from "./useDraft";
import type { Attempt } from "./useNotice";
import { cannotRead, unreadableFaults } from "./useVerdict";
import { unreadableIn } from "./values";

export function useSaving(slug: string, draft: Draft, test: TestRun, attempt: Attempt) {
  function requireReadable() {
    const [fault] = unreadableFaults(draft.latest().loop);
    // A name that can't be used is not in the draft, only in its box.
    const box = document.querySelector<HTMLElement>("#edit [aria-invalid=true]");
    if (!fault && !box) return;
    box?.focus();
    const advice =
      fault?.message ?? document.getElementById(box!.getAttribute("aria-describedby")!)!.textContent;
    throw new Error(`${t("Nothing was saved.")} ${fault?.node ? `${fault.node}: ` : ""}${advice}`);
  }

  async function saveEdits() {
    requireReadable();
    if (draft.latest().dirty) return (await draft.save(false)).warning;
  }

  async function publish() {
    requireReadable();
    const { publishedVersion: version, warning } = await draft.save(true);
    const words = t("Version {version} is enabled. Run it in chat with `/loops run {slug}`.", {
      version: version!,
      slug,
    });
    return [words, warning].filter(Boolean).join(" ");
  }

  async function restore(which: number | string, name: string) {
    await draft.restore(which);
    return t("{name} is now the draft. Undo brings back what you had, and History has every saved draft.", {
      name,
    });
  }

  async function runTest() {
    const names = draft.latest().loop.inputs.map(({ name }) => name);
    const inputs = Object.fromEntries(Object.entries(test.values).filter(([name]) => names.includes(name)));
    for (const [[name], typed] of unreadableIn(inputs)) throw new Error(cannotRead(name, typed));
    const warning = await saveEdits();
    await draft.requireLatest();
    await test.start(inputs, draft.latest().revision);
    return warning;
  }

  return {
    save: () => attempt(saveEdits),
    publish: () => attempt(publish),
    restore: (which: number | string, name: string) => attempt(() => restore(which, name)),
    runTest: () => attempt(runTest),
  };
}
