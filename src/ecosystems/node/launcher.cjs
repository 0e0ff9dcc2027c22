// Starts a test runner as the package's test script does: after its builds, in its folder, and with
// its variables and its options.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** @type {string[]} */
const [runner, report, ...ours] = process.argv.slice(1);
const manifest = fs.existsSync("package.json") ? fs.readFileSync("package.json", "utf8") : "{}";
/** @type {Record<string, string>} */
const scripts = JSON.parse(manifest.trim()).scripts ?? {};

const WORDS = /[&|;]+|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|>&|[^\s&|;"'\\])+/g;
/** @type {Record<string, string>} The other programs that start each runner. */
const WRAPPERS = { jest: "|react-scripts|craco", mocha: "|_mocha|ts-mocha" };
const STARTS = new RegExp(`(^|/)(${runner}(\\.[cm]?js)?${WRAPPERS[runner] ?? ""})$`);
// Options that wait, write snapshots, leave tests out, or clash with ours.
const FLAGS = /^(-[uo]|--(no-)?(watch|watchAll|ui|run|ci|json|coverage(\.enabled)?|collectCoverage|update|updateSnapshot|onlyChanged|lastCommit|passWithNoTests)(=.*)?)$/;
const WITH_VALUE = /^(-b|--(bail|outputFile(\.json)?|changed|changedSince))(=.*)?$/;

// What makes files that the tests load. Whatever else comes before them, such as a linter, is left out.
const BUILD_SCRIPTS = /^(pre)?(build|bundle|clean|codegen|compile|generate)\b/;
const BUILDERS = /^(babel|cp|esbuild|mkdir|rimraf|rm|rollup|swc|tsc|tsup|unbuild|webpack)$/;

/**
 * How a script starts the runner.
 * @typedef {{ before: string[], words: string[] }} Start
 */

/**
 * @param {string} name
 * @returns {string[][]} The words of each command of a script.
 */
function commandsOf(name) {
  /** @type {string[][]} */
  const commands = [[]];
  for (const word of String(scripts[name] ?? "").match(WORDS) ?? []) {
    if (/^[&|;]/.test(word)) commands.push([]);
    else commands[commands.length - 1].push(word);
  }
  // A subshell's brackets belong to no command.
  const unwrapped = (words) => words.map((it) => (/["'$]/.test(it) ? it : it.replace(/^\(|\)$/g, "")));
  return commands.map((words) => unwrapped(words).filter(Boolean));
}

/**
 * @param {string[]} words
 * @returns {{ manager: number, script?: string, rest: string[] }} The script that a command runs, if any.
 */
function scriptIn(words) {
  const manager = words.findIndex((word) => /^(npm|pnpm|yarn)$/.test(word));
  const [script, ...rest] = words.slice(manager + 1).filter((word) => !/^(run|run-script|-s|--silent)$/.test(word));
  return { manager, script: manager < 0 ? undefined : script, rest };
}

/**
 * @param {string[]} words
 * @returns {boolean} Whether a command changes the folder, or builds.
 */
function prepares(words) {
  const program = words.find((word) => !word.includes("=") && word !== "npx") ?? "";
  const builds = BUILDERS.test(program) && !words.includes("--noEmit");
  return program === "cd" || builds || BUILD_SCRIPTS.test(scriptIn(words).script ?? "");
}

/**
 * The first command that starts the runner, in this script or one that it runs.
 * @param {string} name
 * @param {string[]} callers
 * @returns {Start | undefined}
 */
function startIn(name, callers) {
  if (callers.includes(name)) return undefined;
  const before = commandsOf(`pre${name}`).filter(prepares).map((words) => `(${words.join(" ")})`);
  for (const words of commandsOf(name)) {
    const { manager, script, rest } = scriptIn(words);
    const inner = script && startIn(script, [...callers, name]);
    if (inner) {
      // npm keeps the options before `--` for itself.
      const passed = rest.includes("--") ? rest.slice(rest.indexOf("--") + 1) : words[manager] === "npm" ? [] : rest;
      const variables = manager > 0 ? [...words.slice(0, manager), "env"] : [];
      return { before: [...before, ...inner.before], words: [...variables, ...inner.words, ...passed] };
    }
    if (runner === "node" ? words.includes("--test") : words.some((word) => STARTS.test(word))) {
      // Node's own runner gets all its arguments from asdlc.
      return { before, words: runner === "node" ? [runner] : words };
    }
    if (prepares(words)) before.push(words.join(" "));
  }
}

/**
 * A value has to go with its option, or the runner would take it for a filter of test files.
 * @param {string[]} words
 * @returns {string[]}
 */
function withoutUnwantedOptions(words) {
  // To Mocha those letters mean other things, and a later option overrules an earlier one.
  if (runner === "mocha") return words;
  const at = words.findIndex((word) => STARTS.test(word));
  return words.filter((word, index) => {
    if (index <= at) return true;
    const option = words[index - 1].includes("=") ? "" : words[index - 1];
    const isValue = WITH_VALUE.test(option) ? word[0] !== "-" : FLAGS.test(option) && /^(true|false)$/.test(word);
    // To Jest, `-w` is the number of workers.
    const watches = runner === "vitest" && (word === "-w" || (index === at + 1 && /^(watch|dev)$/.test(word)));
    return !(FLAGS.test(word) || WITH_VALUE.test(word) || isValue || watches);
  });
}

// A workspace keeps its programs, or Yarn's map of them, in a folder above.
/** @type {string[]} */
const folders = [process.cwd()];
while (path.dirname(folders[0]) !== folders[0]) folders.unshift(path.dirname(folders[0]));
const bins = folders.reverse().map((folder) => path.join(folder, "node_modules", ".bin"));
const env = { ...process.env, PATH: [...bins, process.env.PATH].join(path.delimiter), ASDLC_PACKAGE: process.cwd() };
const { before, words: start } = startIn("test", []) ?? { before: [], words: [runner] };
const steps = before.map((step) => `${step} || { echo "asdlc: the build before the tests failed"; exit 1; }\n`);
const command = `${steps.join("")}${withoutUnwantedOptions(start).join(" ")} "$@"`;
// The paths of named tests lead from the package, wherever the script goes.
const changesFolder = before.some((step) => step.startsWith("cd "));
const located = ours.map((word) => (changesFolder && fs.existsSync(word) ? path.resolve(word) : word));
const shell = ["sh", "-c", command, "sh", ...located];
const isMapped = folders.some((folder) => fs.existsSync(path.join(folder, ".pnp.cjs")));
const [program, ...words] = isMapped ? ["yarn", "exec", ...shell] : shell;

// Vitest's settings can send its report elsewhere, and then only its last words say where.
const child = spawn(program, words, { env, stdio: ["inherit", runner === "vitest" ? "pipe" : "inherit", "inherit"] });
let lastWords = "";
child.stdout?.on("data", (part) => (lastWords = (lastWords + part).slice(-4096))).pipe(process.stdout);
child.on("error", (error) => {
  console.error(error.message);
  process.exit(127);
});
child.on("close", (code) => {
  const written = [...lastWords.matchAll(/JSON report written to (.+)/g)].pop()?.[1];
  if (written && !fs.existsSync(report) && fs.existsSync(written)) fs.copyFileSync(written, report);
  process.exitCode = code ?? 1;
});
