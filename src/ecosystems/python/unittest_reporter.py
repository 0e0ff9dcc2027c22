"""Runs `python ARGUMENTS`, and writes a line of JSON for each result that unittest records."""

from __future__ import annotations

import json
import os
import re
import runpy
import sys
import traceback
import unittest
from typing import Any, Callable

ROOT = os.getcwd()
REPORT = open(os.environ.pop("ASDLC_REPORT"), "a", encoding="utf-8")
# Pairs of a file or None, and a title. No pair stands for all tests.
WANTED: list[list[Any]] = json.loads(os.environ.pop("ASDLC_TESTS"))


class Running:
    """A test that has started, and what has been recorded for it."""

    def __init__(self, test: Any) -> None:
        self.test = test
        self.failures: list[str] = []
        self.is_skipped = False
        self.skipped_subtests = 0
        self.passed_subtests = 0


running: Running | None = None


def write(event: dict[str, str]) -> None:
    REPORT.write(json.dumps(event) + "\n")
    REPORT.flush()


def write_result(test_id: str, outcome: str, message: str = "") -> None:
    write({"type": "result", "id": test_id, "outcome": outcome, "message": message})


def relative(path: str) -> str:
    inner = os.path.relpath(path, ROOT)
    return path if inner.startswith("..") else inner.replace(os.sep, "/")


def file_of(module: str) -> str:
    """A module's file, also if it could not be imported."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    path = module.replace(".", "/")
    candidates = (os.path.join(folder, path + end) for folder in sys.path for end in (".py", ""))
    return relative(loaded or next(filter(os.path.exists, candidates), path + ".py"))


def stands_for_module(test: Any) -> bool:
    """Whether the loader made this test, to report a module that it could not or would not load."""
    return type(test).__module__ == "unittest.loader"


def id_of(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    if doctest is not None:
        return f"{relative(doctest.filename or doctest.name)}::{doctest.name}"
    method = getattr(test, "_testMethodName", str(test))
    if stands_for_module(test):
        return file_of(method)
    return f"{file_of(type(test).__module__)}::{type(test).__name__}::{method}"


def described(error: Any) -> str:
    """An error's kind and words, then its frames, in the form that pytest gives them."""
    kind, value, trace = error
    headline = f"{kind.__name__}: {value}"
    frames = (f"{relative(it.filename)}:{it.lineno}: in {it.name}" for it in traceback.extract_tb(trace))
    return "\n".join([headline, *frames, "E   " + headline.splitlines()[0]])


def write_outside_test(test: Any, outcome: str, message: str) -> None:
    """Records a result that comes while no test runs. A class's `setUpClass` speaks for its tests."""
    if isinstance(test, unittest.TestCase):
        return write_result(id_of(test), outcome, message)
    fixture = re.fullmatch(r"(\w+) \((.*)\)", str(test))
    name, owner = fixture.groups() if fixture else (str(test), "")
    module, _, class_name = owner.rpartition(".") if name.endswith("Class") else (owner, "", "")
    case = getattr(sys.modules.get(module), class_name, None)
    methods = unittest.TestLoader().getTestCaseNames(case) if case and name == "setUpClass" else [name]
    for method in methods:
        write_result("::".join(filter(None, [file_of(module), class_name, method])), outcome, message)


def is_running(test: Any) -> bool:
    """False for a test that another test runs."""
    return running is not None and running.test in (test, getattr(test, "test_case", None))


def on_start(test: Any) -> None:
    global running
    if running is None:
        running = Running(test)
        write({"type": "started", "id": id_of(test)})


def on_stop(test: Any) -> None:
    global running
    if running is None or running.test is not test:
        return
    ended, running = running, None
    if ended.failures:
        outcome = "did-not-build" if stands_for_module(test) else "failed"
    elif ended.is_skipped or ended.skipped_subtests and not ended.passed_subtests:
        outcome = "skipped"
    else:
        outcome = "passed"
    write_result(id_of(test), outcome, "\n".join(ended.failures))


def on_failure(test: Any, error: Any = None) -> None:
    message = described(error) if error else "AssertionError: it was expected to fail"
    if running is None:
        write_outside_test(test, "failed", message)
    elif is_running(test):
        running.failures.append(message)


def on_skip(test: Any, _reason: Any) -> None:
    if running is None:
        write_outside_test(test, "skipped", "")
    elif running.test is test:
        running.is_skipped = True
    elif is_running(test):
        running.skipped_subtests += 1


def on_subtest(test: Any, _subtest: Any, error: Any) -> None:
    if error:
        on_failure(test, error)
    elif running is not None and is_running(test):
        running.passed_subtests += 1


def listen(method: str, listener: Callable[..., None]) -> None:
    original = getattr(unittest.TestResult, method)

    def wrapper(result: Any, *arguments: Any) -> Any:
        listener(*arguments)
        return original(result, *arguments)

    setattr(unittest.TestResult, method, wrapper)


def is_wanted(test: Any) -> bool:
    if not WANTED or running is not None or not isinstance(test, unittest.TestCase):
        return True
    file, *names = id_of(test).split("::")
    return any(
        place in (None, file) and (not title or not names or title.split("::")[-1] in names)
        for place, title in WANTED
    )


def main() -> None:
    listen("startTest", on_start)
    listen("stopTest", on_stop)
    listen("addSubTest", on_subtest)
    for method in ("addError", "addFailure", "addUnexpectedSuccess"):
        listen(method, on_failure)
    for method in ("addSkip", "addExpectedFailure"):
        listen(method, on_skip)
    add_test = unittest.BaseTestSuite.addTest
    setattr(unittest.BaseTestSuite, "addTest", lambda suite, test: is_wanted(test) and add_test(suite, test))

    write({"type": "began"})
    try:
        if sys.argv[1] == "-m":
            del sys.argv[:2]
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            del sys.argv[0]
            sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
            runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        write({"type": "ended"})


main()
