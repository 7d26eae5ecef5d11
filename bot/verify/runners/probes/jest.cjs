// The Jest probe: a reporter, added once Jest has read its config. `--reporters` would replace the repo's.
const Module = require("module");
const focus = require("./focus.cjs");
const reports = require("./report.cjs");

const STATUSES = { passed: "passed", failed: "failed" };

module.exports = class Reporter {
  constructor(_, { path }) {
    this.report = reports.open(path);
  }

  onTestResult(_, { testFilePath: file, testResults, testExecError }) {
    for (const { ancestorTitles, title, status, failureMessages, failing } of testResults) {
      const counted = failing && status === "passed" ? "skipped" : STATUSES[status] || "skipped";
      this.report.test([...ancestorTitles, title], counted, file, failureMessages.join("\n"));
    }
    if (!testExecError) return;
    if (testResults.length) this.report.test(["(outside any test)"], "failed", file, testExecError.message);
    else this.report.unloaded(file);
    if (/^(Jest worker encountered|A jest worker process)/.test(testExecError.message)) this.report.cut();
  }

  onRunComplete() {
    this.report.end();
  }

  getLastError() {}
};

module.exports.attach = () => {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== "jest-config" || !loaded.readConfigs) return loaded;
    const readConfigs = async (options, ...more) => watched(options, await loaded.readConfigs(narrowed(options), ...more));
    return { ...loaded, __esModule: true, readConfigs };
  };
};

function narrowed(options) {
  if (!focus) return options;
  const only = { _: focus.files, runTestsByPath: focus.files.length > 0, testNamePattern: focus.pattern };
  return { ...options, ...only, passWithNoTests: true, coverage: false, collectCoverage: false };
}

function watched(options, configs) {
  const lists = options.listTests || options.showConfig || options.clearCache;
  const path = !lists && reports.claim("jest");
  if (!path) return configs;
  const reporters = [...(configs.globalConfig.reporters || [["default", {}]]), [__filename, { path }]];
  return { ...configs, globalConfig: Object.freeze({ ...configs.globalConfig, bail: 0, reporters }) };
}
