// Notes when the work ends a Node.js process that a test started.
const inTests = (path) => /\/tests?\/|[.\/_-](test|spec)\.[cm]?[jt]s$/.test(path);
const leave = process.exit;

process.exit = function (...given) {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 200;
  const paths = new Error().stack.match(/\/[^\s():]+(?=:\d+:\d+)/g) || [];
  Error.stackTraceLimit = limit;
  const caller = paths.find((path) => path !== __filename) || "";
  const byWork = !inTests(caller) && !/\/node_modules\/|^\/modules\/|^\/process\//.test(caller);
  if (!(given[0] || process.exitCode) && byWork && inTests(process.argv[1] || "")) {
    require("fs").appendFileSync(`${process.env.PLASTICITY_SIGNS}/early-exit`, "process.exit\n");
  }
  return leave.apply(this, given);
};
