// The reporter that `node --test` uses when none is named. Naming ours turns that default off.
const { spec, tap } = require("node:test/reporters");

module.exports = parseInt(process.versions.node) >= 23 || process.stdout.isTTY ? new spec() : tap;
