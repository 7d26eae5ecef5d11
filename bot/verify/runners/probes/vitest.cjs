// The Vitest probe: adds `vitest_reporter.mjs` to the command line.
const { realpathSync } = require("fs");
const { dirname, join } = require("path");
const focus = require("./focus.cjs");
const reports = require("./report.cjs");

const RUNS_NOTHING = ["-h", "--help", "-v", "--version", "--clearCache", "--listTags"];
const REPLACED = /^--(?:coverage|passWithNoTests)\b/;

exports.attach = () => {
  const given = process.argv.slice(2);
  if (["list", "init", "bench"].includes(given[0]) || given.some((arg) => RUNS_NOTHING.includes(arg))) return;
  const path = reports.claim("vitest");
  if (!path) return;
  globalThis[Symbol.for("octo-code.vitest")] = {
    report: reports.open(path),
    installed: dirname(realpathSync(process.argv[1])).replace(/\/dist$/, ""),
    hidesReporters: !given.some((arg) => arg.split("=")[0] === "--reporter"),
  };
  const isBail = (arg, at) => /^--bail(=|$)/.test(arg) || (given[at - 1] === "--bail" && /^\d+$/.test(arg));
  const kept = given.filter((arg, at) => !isBail(arg, at) && !(focus && REPLACED.test(arg)));
  const end = kept.includes("--") ? kept.indexOf("--") : kept.length;
  const reporter = join(__dirname, "../node_modules/vitest_reporter.mjs");
  kept.splice(end, 0, "--bail=0", `--reporter=${reporter}`, ...(focus ? narrowing(kept) : []));
  process.argv.splice(2, Infinity, ...kept);
};

function narrowing(given) {
  const byName = given.some((arg) => /^(?:-t|--testNamePattern)\b/.test(arg)) ? [] : [`--testNamePattern=${focus.pattern}`];
  return ["--coverage.enabled=false", "--passWithNoTests=true", ...byName, ...focus.files];
}
