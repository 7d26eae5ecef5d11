/** The editor's texts, in the page's language. `zh.json` has the Chinese for each English one. */

import chinese from "./zh.json";

export type Text = keyof typeof chinese;

const { lang } = document.documentElement;
const translations = new Map(lang.startsWith("zh") ? Object.entries(chinese) : []);

/** For a text that comes from the bot's schemas. One with no translation stays in English. */
export const term = (english: string) => translations.get(english) ?? english;

export const t = (english: Text, facts: Record<string, string | number> = {}) =>
  term(english).replace(/\{(\w+)\}/g, (_, name) => String(facts[name]));

export const dateTime = (seconds: number) =>
  new Date(seconds * 1000).toLocaleString(lang, {
    dateStyle: "medium",
    timeStyle: "short",
    hourCycle: "h23",
  });

/** A text in which backticks mark code. */
export const Prose = ({ text }: { text: string }) =>
  text
    .split(/(?<!`)`([^`\n]+)`(?!`)/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
