// Runs users' JavaScript for Gatewright. Calls and replies are JSON lines on two descriptors of their own,
// so the code may print what it likes.
import { createRequire } from "node:module";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { Script, createContext } from "node:vm";

const [input, output] = process.argv.slice(2).map(Number);
const replies = new Socket({ fd: output, readable: false });
const loaded = new Map();
const stopwatch = { script: new Script("run()"), context: createContext({}) };

function compile({ code, parameters, folder }) {
  const mainModule = { require: createRequire(join(folder, "index.js")) };
  const shim = Object.create(process, { mainModule: { value: mainModule } });
  const build = (body) => {
    const made = new Function(...parameters, "process", body);
    return (...values) => made(...values, shim);
  };
  if (code.includes("\n")) return build(code);
  if (!/^\s*(const|let|var)\s/.test(code)) return build(`return ${code}`);
  // One line of declarations ends in the expression to return.
  const line = code.replace(/[;\s]+$/, "");
  for (let end = line.lastIndexOf(";"); end > 0; end = line.lastIndexOf(";", end - 1)) {
    try {
      new Function(line.slice(0, end));
      return build(`${line.slice(0, end)}; return ${line.slice(end + 1)}`);
    } catch {}
  }
  return build(line);
}

async function load(script) {
  if (script.code !== undefined) return compile(script);
  const module = await import(pathToFileURL(script.file));
  const main = module.default?.default ?? module.default;
  const found = script.name ? (module[script.name] ?? main?.[script.name]) : main;
  if (typeof found !== "function") throw new Error(`it exports no function ${script.name ?? "by default"}`);
  if (!script.construct) return found;
  const provider = new found(script.construct);
  return (...values) => provider.callApi(...values);
}

// A loop that never yields is stopped here, where it costs the other calls nothing but time.
function within(timeout, run) {
  if (!timeout) return run();
  stopwatch.context.run = run;
  return stopwatch.script.runInContext(stopwatch.context, { timeout });
}

async function answer({ id, script, values, timeout }) {
  let fault = "broken";
  try {
    if (!script) return JSON.stringify({ id });
    const key = JSON.stringify(script);
    if (!loaded.has(key)) loaded.set(key, load(script));
    const run = await loaded.get(key);
    fault = "threw";
    return JSON.stringify({ id, value: await within(timeout, () => run(...values)) });
  } catch (error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") fault = "broken";
    return JSON.stringify({ id, [fault]: String(error) });
  }
}

createInterface({ input: new Socket({ fd: input, writable: false }) })
  .on("line", async (line) => replies.write(`${await answer(JSON.parse(line))}\n`))
  .on("close", () => process.exit());
