// The Mocha probe: listens to the run, beside whatever reporter the repo has.
const { realpathSync } = require("fs");
const focus = require("./focus.cjs");
const reports = require("./report.cjs");

exports.attach = () => {
  const prototype = mochaClass()?.prototype;
  if (!prototype) return;
  const { loadFilesAsync, run } = prototype;
  // Not at once: with options for Node, this process only starts the one that runs the tests.
  let path;
  const open = () => (path ??= reports.claim("mocha")) && reports.open(path);

  prototype.loadFilesAsync = async function (...args) {
    const report = open();
    let loading;
    this.suite.bail(false).on("pre-require", (_, file) => (loading = file));
    try {
      return await loadFilesAsync.apply(this, args);
    } catch (error) {
      if (report && loading) {
        report.unloaded(loading);
        report.end();
      }
      throw error;
    }
  };

  prototype.run = function (...args) {
    const report = open();
    this.options.bail = false;
    this.suite.bail(false); // Old versions load their files only now.
    // Every file is still loaded, since any may hold hooks for all.
    if (report && focus) this.grep(new RegExp(focus.pattern));
    const runner = run.apply(this, args);
    if (report) listen(runner, report);
    return runner;
  };
};

function mochaClass() {
  try {
    const loaded = require(realpathSync(process.argv[1]).match(/.*\/mocha(?=\/(?:bin|lib)\/)/)[0]);
    return loaded.default ?? loaded; // an ES module since Mocha 12
  } catch {
    return null; // another program of that name; the gate must still run
  }
}

// Not `titlePath`, which old versions lack.
const titlesOf = (each) => (each && !each.root ? [...titlesOf(each.parent), each.title] : []);

function listen(runner, report) {
  runner.on("pass", (test) => report.test(titlesOf(test), "passed", test.file));
  runner.on("pending", (test) => report.test(titlesOf(test), "skipped", test.file));
  runner.on("fail", (test, error) => {
    const titles = test.type === "hook" ? [...titlesOf(test).slice(0, -1), "(outside any test)"] : titlesOf(test);
    report.test(titles, "failed", test.file, `${error?.name}: ${error?.message}`);
  });
  runner.once("end", () => report.end());
}
