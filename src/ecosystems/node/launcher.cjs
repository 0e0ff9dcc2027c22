// Starts Jest, Vitest or Mocha as the package's test script does, with its variables and its options.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** @type {string[]} */
const [runner, ...ours] = process.argv.slice(1);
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

/**
 * The words of the first command that starts the runner, in this script or one that it runs.
 * @param {string} name
 * @param {string[]} callers
 * @returns {string[] | undefined}
 */
function commandIn(name, callers) {
  if (callers.includes(name) || typeof scripts[name] !== "string") return undefined;
  /** @type {string[][]} */
  const commands = [[]];
  for (const word of scripts[name].match(WORDS) ?? []) {
    if (/^[&|;]/.test(word)) commands.push([]);
    else commands[commands.length - 1].push(word);
  }
  for (const words of commands) {
    const manager = words.findIndex((word) => /^(npm|pnpm|yarn)$/.test(word));
    const [script, ...rest] = words.slice(manager + 1).filter((word) => !/^(run|run-script|-s|--silent)$/.test(word));
    const inner = manager < 0 ? undefined : commandIn(script, [...callers, name]);
    if (inner) {
      // npm keeps the options before `--` for itself.
      const passed = rest.includes("--") ? rest.slice(rest.indexOf("--") + 1) : words[manager] === "npm" ? [] : rest;
      const before = manager > 0 ? [...words.slice(0, manager), "env"] : [];
      return [...before, ...inner, ...passed];
    }
    if (words.some((word) => STARTS.test(word))) return words;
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
const env = { ...process.env, PATH: [...bins, process.env.PATH].join(path.delimiter) };
const command = `${withoutUnwantedOptions(commandIn("test", []) ?? [runner]).join(" ")} "$@"`;
const shell = ["sh", "-c", command, "sh", ...ours];
const isMapped = folders.some((folder) => fs.existsSync(path.join(folder, ".pnp.cjs")));
const [program, ...words] = isMapped ? ["yarn", "exec", ...shell] : shell;
const ended = spawnSync(program, words, { env, stdio: "inherit" });
if (ended.error) console.error(ended.error.message);
process.exit(ended.error ? 127 : (ended.status ?? 1));
