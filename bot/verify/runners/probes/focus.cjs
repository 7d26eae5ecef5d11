// Which tests to run and which files to measure. Null unless the verifier has asked for only some.
const { existsSync, readFileSync } = require("fs");
const path = require("path").join(__dirname, "../focus.json");

const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const SCRIPT = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;

function read() {
  const { tests, watched } = JSON.parse(readFileSync(path, "utf8"));
  const files = Object.keys(tests).filter((file) => SCRIPT.test(file));
  // Runners join a test's titles in different ways, so only the last is matched.
  const titles = new Set(files.flatMap((file) => tests[file].map((name) => name.split(" > ").pop())));
  return {
    files,
    watched: watched.filter((file) => SCRIPT.test(file)),
    pattern: `(?:${[...titles].map(escape).join("|") || "(?!)"})$`,
  };
}

module.exports = existsSync(path) ? read() : null;
