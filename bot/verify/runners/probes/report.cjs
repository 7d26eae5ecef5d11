// Writing one runner's report, a line at a time, so that what came before a crash is kept.
const { appendFileSync, existsSync } = require("fs");

const MAX_MESSAGE = 2000;

// Starts the report of a runner, unless that runs inside another.
exports.claim = (runner) => {
  const folder = process.env.OCTO_CODE_REPORTS;
  if (!folder || !existsSync(folder)) return null;
  delete process.env.OCTO_CODE_REPORTS;
  const path = `${folder}/${runner}.${process.pid}-${process.hrtime.bigint()}.jsonl`;
  appendFileSync(path, "");
  return path;
};

exports.open = (path) => {
  // Half of a surrogate pair would make the line invalid.
  const whole = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  const add = (line) => appendFileSync(path, JSON.stringify(line, whole) + "\n");
  return {
    test(titles, status, file, message = "") {
      const short = message.replace(/\n\s+at .*/g, "").slice(0, MAX_MESSAGE);
      add({ test: { name: titles.join(" > "), status, file, message: short } });
    },
    unloaded: (file) => add({ unloaded: file }),
    cut: () => add({ cut: true }),
    end: () => add({ end: true }),
  };
};
