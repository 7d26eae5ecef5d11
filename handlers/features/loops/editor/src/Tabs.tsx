/** The side panel's tabs. The arrow keys move between them. */

import { t } from "./texts";

const TABS = ["Edit", "Test", "History"] as const;
export type Tab = (typeof TABS)[number];

export function Tabs({ tab, setTab }: { tab: Tab; setTab: (tab: Tab) => void }) {
  return (
    <div
      role="tablist"
      onKeyDown={({ key, currentTarget }) => {
        const step = { ArrowRight: 1, ArrowLeft: TABS.length - 1 }[key];
        if (!step) return;
        const next = (TABS.indexOf(tab) + step) % TABS.length;
        setTab(TABS[next]);
        (currentTarget.children[next] as HTMLElement).focus();
      }}
    >
      {TABS.map((each) => (
        <button
          key={each}
          role="tab"
          aria-selected={each === tab}
          tabIndex={each === tab ? 0 : -1}
          onClick={() => setTab(each)}
        >
          {t(each)}
        </button>
      ))}
    </div>
  );
}
