// Loaded first by every Node process of a gate. Hands over to the probe of the runner that it is, if any.
const { env, execArgv, argv } = process;
const focus = require("./focus.cjs");

// The process that only starts the files of `node --test` has no inspector.
if (focus?.watched.length && !execArgv.includes("--test")) require("./node_lines.cjs").measure(focus.watched);
if (env.OCTO_CODE_REPORTS) {
  // The shim left PATH on its way here, and `npm test` may yet start a node with other NODE_OPTIONS.
  const shim = require("path").join(__dirname, "../shims/node");
  if (env.PATH && !env.PATH.includes(shim)) env.PATH = `${shim}:${env.PATH}`;

  require("./keep_going.cjs").attach();
  if (execArgv.includes("--test")) require("./node_runner.cjs").attach();
  else if (/\/vitest(\.mjs|\/dist\/cli\.js)?$/.test(argv[1])) require("./vitest.cjs").attach();
  else if (/\/(_?mocha(\.js)?|mocha\/lib\/cli\/cli(\.js)?)$/.test(argv[1])) require("./mocha.cjs").attach();
  else require("./jest.cjs").attach();
} else if (env.OCTO_CODE_NODE_TEST && env.NODE_TEST_CONTEXT) {
  require("./node_runner.cjs").watchFile();
}
