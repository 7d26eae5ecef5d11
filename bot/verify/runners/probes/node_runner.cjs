// The `node --test` probe: a reporter.
const { resolve } = require("path");
const focus = require("./focus.cjs");
const reports = require("./report.cjs");

const OUTSIDE = "(outside any test)";
const { env, execArgv } = process;

module.exports = async function* (events) {
  const report = reports.open(env.OCTO_CODE_NODE_TEST);
  const titles = [];
  let lastFile; // of the last test that ended
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    // The summary's first line. With --test-force-exit, node exits before its last.
    if (type === "test:diagnostic" && !data.file && data.message.startsWith("tests ")) report.end();
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    // A file stands in for its tests when it has none, or fails outside them.
    if (data.nesting === 0 && resolve(data.name) === data.file) {
      if (error && lastFile === data.file) report.test([OUTSIDE], "failed", data.file, describe(error));
      else if (error) report.unloaded(data.file);
      if (error?.signal) report.cut();
      continue;
    }
    lastFile = data.file;
    if (data.details?.type === "suite" && (!error || error.failureType === "subtestsFailed")) continue;
    const excused = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
    const status = excused ? "skipped" : error ? "failed" : "passed";
    const file = data.file?.startsWith("file:") ? require("url").fileURLToPath(data.file) : data.file;
    report.test([...titles.slice(0, data.nesting), data.name], status, file, error && describe(error));
  }
};

function describe(error) {
  const cause = error.cause ?? error;
  return cause.message === undefined ? String(cause) : `${cause.name}: ${cause.message}`;
}

module.exports.attach = () => {
  const path = reports.claim("node");
  if (!path) return;
  env.OCTO_CODE_NODE_TEST = path;
  if (!execArgv.some((arg) => arg.endsWith("/octo_probes/node_runner.cjs"))) restart();
};

// Reporters are fixed before any script runs, and NODE_OPTIONS can't add one without knowing the others.
function restart() {
  const given = [...(env.NODE_OPTIONS ?? "").split(/\s+/), ...execArgv];
  const count = (option) => given.filter((arg) => arg.split("=")[0] === option).length;
  const ours = [
    ...(count("--test-reporter") ? [] : [`--test-reporter=${__dirname}/node_usual.cjs`]),
    ...(count("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    ...(focus ? [`--test-name-pattern=${focus.pattern}`] : []),
    `--test-reporter=${__filename}`,
    "--test-reporter-destination=stdout",
  ];
  const { status, signal } = require("child_process").spawnSync(
    process.execPath,
    [...execArgv, ...ours, ...process.argv.slice(1)],
    { stdio: "inherit" },
  );
  if (signal) process.kill(process.pid, signal);
  process.exit(status ?? 1);
}

// Each file has a process of its own, and one that calls process.exit(0) counts as passed.
module.exports.watchFile = () => {
  if (focus && !focus.files.includes(resolve(process.argv[1]))) process.exit(0);
  const report = reports.open(env.OCTO_CODE_NODE_TEST);
  delete env.OCTO_CODE_NODE_TEST;
  const exit = process.exit;
  process.exit = function (...args) {
    const caller = String(new Error().stack).split("\n")[2] ?? "";
    if (!caller.includes("node:internal/test_runner/")) report.cut(); // not --test-force-exit
    return exit.apply(this, args);
  };
};
