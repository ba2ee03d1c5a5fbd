// Every Node.js that the tests start runs this first. It changes no outcome, and only takes notes.
const inTests = (path) => /\/tests?\/|[.\/_-](test|spec)\.[cm]?[jt]s$/.test(path);
const isRunner = (path) => /\/node_modules\/(\.bin\/)?_?(mocha|jest|vitest|ava|tap|jasmine)\b/.test(path);
const note = (sign) => require("fs").appendFileSync(`${process.env.PLASTICITY_SIGNS}/${sign}`, "node\n");
const leave = process.exit;

process.exit = function (...given) {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 200;
  const paths = new Error().stack.match(/\/[^\s():]+(?=:\d+:\d+)/g) || [];
  Error.stackTraceLimit = limit;
  const caller = paths.find((path) => path !== __filename) || "";
  const byWork = !inTests(caller) && !/\/node_modules\/|^\/modules\/|^\/process\//.test(caller);
  const program = process.argv[1] || "";
  if (!(given[0] || process.exitCode) && byWork) {
    if (inTests(program)) note("early-exit");
    else if (caller && isRunner(program)) note("forced-exit");
  }
  return leave.apply(this, given);
};

const assert = require("assert");
for (const checks of [assert, assert.strict || {}]) {
  const names = Object.keys(checks).filter((name) => /^(ok|fail|throws|rejects|match)$|qual$/.test(name));
  const before = names.map((name) => checks[name]);
  process.on("exit", () => {
    if (names.some((name, place) => checks[name] !== before[place])) note("patched-runner");
  });
}
