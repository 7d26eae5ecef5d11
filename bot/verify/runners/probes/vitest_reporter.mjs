import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { report, installed, hidesReporters } = globalThis[Symbol.for("octo-code.vitest")];

export default class Reporter {
  async onInit(vitest) {
    this.vitest = vitest;
    if (!hidesReporters) return;
    // Naming ours on the command line replaced those in the repo's config, so start them here.
    const configured = await reportersOf((vitest.vite ?? vitest.server).config);
    const entries = configured.length ? configured : ["default"];
    const theirs = await Promise.all(entries.map((entry) => create(vitest, entry)));
    vitest.reporters = [...theirs, ...vitest.reporters];
    await Promise.all(theirs.map((reporter) => reporter.onInit?.(vitest)));
  }

  // Before Vitest 3.
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    if (this.ended) return;
    this.ended = true;
    for (const file of this.vitest.state.getFiles()) {
      if (file.result?.state === "fail" && !file.tasks.length) report.unloaded(file.filepath);
      else walk(file, file.projectName ? [`[${file.projectName}]`] : [], file.filepath);
    }
    report.end();
  }
}

async function reportersOf({ test, configFile, mode }) {
  const entries = [test?.reporters ?? []].flat();
  if (!entries.some(isOurs)) return entries;
  // Since Vitest 5 the command line's are written over them, and only the file still has them.
  if (!configFile) return [];
  const vite = await import(pathToFileURL(createRequire(`${installed}/`).resolve("vite")).href);
  const { config } = await vite.loadConfigFromFile({ command: "serve", mode }, configFile);
  return [config.test?.reporters ?? []].flat();
}

function isOurs(entry) {
  const [name] = [entry].flat();
  return typeof name === "string" && name.endsWith("/vitest_reporter.mjs");
}

function walk(task, titles, file) {
  const state = task.result?.state;
  const message = (task.result?.errors ?? []).map((error) => `${error.name}: ${error.message}`).join("\n");
  if (task.tasks) {
    if (message) report.test([...titles, "(outside any test)"], "failed", file, message);
    for (const child of task.tasks) walk(child, [...titles, child.name], file);
    return;
  }
  if (["run", "queued"].includes(state ?? task.mode)) report.cut(); // its worker died
  const status = state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
  report.test(titles, status, file, message);
}

async function create(vitest, entry) {
  const [name, options = {}] = [entry].flat();
  if (typeof name !== "string") return name;
  const builtIn = ["reporters", "node"].map((file) => `${installed}/dist/${file}.js`).find(existsSync);
  const { ReportersMap } = await import(pathToFileURL(builtIn).href);
  if (name in ReportersMap) return new ReportersMap[name](options);
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const { default: Custom } = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return new Custom(options);
}
