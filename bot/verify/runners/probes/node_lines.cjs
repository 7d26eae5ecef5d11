// Measures executed lines with V8's own coverage, in any runner, through the code's inline source map.
const { appendFileSync } = require("fs");
const { Session } = require("inspector");
const { SourceMap } = require("module");
const { fileURLToPath } = require("url");
const { isMainThread, MessagePort, threadId } = require("worker_threads");

const INLINE_MAP = /sourceMappingURL=data:[^,\n]*base64,([\w+/=]+)/g;

exports.measure = (watched) => {
  const output = require("path").join(__dirname, `../reports/${process.pid}-${threadId}.lines`);
  const session = new Session();
  session.connect();
  // A session in the same thread answers at once.
  const ask = (method, params) => {
    let answer;
    session.post(method, params, (_, result) => (answer = result));
    return answer;
  };
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  const scripts = new Map();
  const save = () => {
    for (const { url, scriptId, functions } of ask("Profiler.takePreciseCoverage")?.result ?? []) {
      const file = url.startsWith("file:///") ? fileURLToPath(url) : url;
      if (!watched.includes(file)) continue;
      if (!scripts.has(scriptId)) {
        ask("Debugger.enable");
        scripts.set(scriptId, lineStarts(ask("Debugger.getScriptSource", { scriptId })?.scriptSource ?? ""));
        ask("Debugger.disable");
      }
      const lines = executed(scripts.get(scriptId), functions.flatMap((each) => each.ranges));
      appendFileSync(output, lines.map((line) => `${line} ${file}\n`).join(""));
    }
  };
  process.on("exit", save);
  // A runner kills its workers once they have sent their results.
  if (isMainThread) before(process, "send", save);
  else before(MessagePort.prototype, "postMessage", save);
};

function before(owner, name, action) {
  const original = owner[name];
  if (!original) return;
  owner[name] = function (...args) {
    action();
    return original.apply(this, args);
  };
}

// Each line of the original file, with the offset at which its code starts in the script.
function lineStarts(source) {
  const encoded = [...source.matchAll(INLINE_MAP)].pop()?.[1];
  const map = encoded && new SourceMap(JSON.parse(Buffer.from(encoded, "base64").toString()));
  const starts = new Map();
  let offset = 0;
  for (const [row, text] of source.split("\n").entries()) {
    for (const { index } of text.startsWith("//") ? [] : text.matchAll(/[\w$]+|[^\s})\]]/g)) {
      const entry = map ? map.findEntry(row, index) : { generatedLine: row, originalLine: row };
      const line = entry.originalLine + 1;
      if (entry.generatedLine === row && line && !starts.has(line)) starts.set(line, offset + index);
    }
    offset += text.length + 1;
  }
  return [...starts];
}

// The innermost range around a place says whether it ran.
function executed(starts, ranges) {
  const size = (range) => range.endOffset - range.startOffset;
  const ran = new Uint8Array(ranges.reduce((end, range) => Math.max(end, range.endOffset), 0));
  for (const range of ranges.sort((a, b) => size(b) - size(a))) {
    ran.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
  }
  return starts.filter(([, offset]) => ran[offset]).map(([line]) => line);
}
