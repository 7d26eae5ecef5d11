// Makes tools say all that is wrong. An old failure that stopped them, or filled their list, would hide a new one.
const { env, argv } = process;
const TASK = /^(?:run$|lint|test|check|type|build)/;

exports.attach = () => {
  const [, program] = /\/(pnpm|turbo|biome)(?:\.[cm]?js)?$/.exec(argv[1]) ?? [];
  const add = (option) => {
    if (argv.some((arg) => arg.split("=")[0] === option.split("=")[0])) return;
    argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, option);
  };
  // pnpm hands its options on to scripts, where this one would make a failing `pnpm run` exit with 0.
  delete env.npm_config_bail;
  delete env.pnpm_config_bail;
  const recursive = argv.slice(2, 4).some((arg) => arg === "-r" || arg === "--recursive");
  if (program === "pnpm" && recursive && argv.some((arg) => TASK.test(arg))) argv.splice(2, 0, "--no-bail");
  if (program === "turbo" && TASK.test(argv[2])) add("--continue");
  // A cached task would replay its log and report no test.
  if (program === "turbo" && argv.some((arg) => /^test\b/.test(arg))) add("--force");
  if (program === "biome" && /^(?:check|lint|ci|format)$/.test(argv[2])) add("--max-diagnostics=20000");
};
