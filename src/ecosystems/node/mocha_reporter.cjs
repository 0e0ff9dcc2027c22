// A reporter for Mocha that writes a line of JSON for each event to $ASDLC_REPORT.
const fs = require("node:fs");
const path = require("node:path");

// A test may stub `fs`, or change the folder and the variables.
const { appendFileSync } = fs;
const report = path.resolve(process.env.ASDLC_REPORT);
const root = process.env.ASDLC_PACKAGE;

/** @param {Record<string, unknown>} event */
function write(event) {
  appendFileSync(report, JSON.stringify(event) + "\n");
}

/**
 * An error's kind and words, then its frames. Its own `stack` need not start with either.
 * @param {any} error
 * @returns {string}
 */
function described(error) {
  const frames = String(error?.stack ?? "").match(/\n\s+at .*/g)?.join("") ?? "";
  return error?.message === undefined ? String(error) : `${error.name}: ${error.message}${frames}`;
}

// This file lies outside the project, so it takes the Mocha that has loaded it.
const Mocha = Object.values(require.cache)
  .map((loaded) => loaded.exports)
  .find((exported) => typeof exported === "function" && exported.prototype?.loadFilesAsync);

/** @type {Map<string, unknown>} The error of each file that did not load. */
const notLoaded = new Map();

// Mocha gives up at the first file that does not load. Here the others still run.
const loadFiles = Mocha.prototype.loadFilesAsync;
Mocha.prototype.loadFilesAsync = async function (...options) {
  const files = this.files;
  for (const file of files) {
    this.files = [file];
    const groups = this.suite.suites.length;
    try {
      await loadFiles.apply(this, options);
    } catch (error) {
      // A `describe` that is left open would take in the tests of all later files.
      if (this.suite.suites.length > groups) {
        write({ type: "not-loaded", file, message: described(error) });
        throw error;
      }
      notLoaded.set(file, error);
    }
  }
  this.files = files;
};

module.exports = function Reporter(runner, options) {
  /** @type {string[]} Files, and folders with a closing slash. None stands for all. */
  const only = [options["asdlc-only"] ?? []].flat().map(String);
  const isWanted = (file) => {
    const own = path.relative(root, file ?? "").replaceAll(path.sep, "/");
    return only.length === 0 || only.some((it) => (it.endsWith("/") ? own.startsWith(it) : own === it));
  };
  // Every file has been loaded, since any may hold hooks for all tests.
  const runs = (it) => isWanted(it.file) && !notLoaded.has(it.file);
  runner.suite.suites = runner.suite.suites.filter(runs);
  runner.suite.tests = runner.suite.tests.filter(runs);

  write({ type: "began" });
  for (const [file, error] of notLoaded) {
    if (!isWanted(file)) continue;
    console.error(`${file} did not load:`, error);
    write({ type: "not-loaded", file, message: described(error) });
    runner.failures += 1;
  }

  // A test that is retried is a new object each time, so its place has to stand for it.
  const placeOf = (test) => JSON.stringify([test.file, test.titlePath()]);
  const reported = new Set();
  const writeTest = (test, outcome, message = "") => {
    reported.add(placeOf(test));
    write({ type: "test", file: test.file ?? "", titles: test.titlePath(), outcome, message });
  };
  const otherFailures = [];
  runner.on("pass", (test) => writeTest(test, "passed"));
  runner.on("pending", (test) => writeTest(test, "skipped"));
  runner.on("fail", (runnable, error) => {
    if (runnable.type === "test") writeTest(runnable, "failed", described(error));
    else otherFailures.push({ runnable, message: described(error) });
  });
  runner.once("end", () => {
    for (const { runnable, message } of otherFailures) {
      // The tests that a failed hook kept from running have failed with it.
      const blocked = [];
      if (runnable.type === "hook") {
        runnable.parent.eachTest((test) => reported.has(placeOf(test)) || blocked.push(test));
      }
      for (const test of blocked) writeTest(test, test.isPending() ? "skipped" : "failed", message);
      if (blocked.length === 0) write({ type: "failed-outside", file: runnable.file, message });
    }
    write({ type: "ended" });
  });
  new Mocha.reporters.Spec(runner, options);
};
