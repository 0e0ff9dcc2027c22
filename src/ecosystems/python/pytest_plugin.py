"""Marks each test of which a subtest passed. pytest's report calls it skipped if another was."""

from __future__ import annotations

from typing import Any

import pytest

with_passed_subtest: set[str] = set()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: Any) -> None:
    if hasattr(report, "context"):
        if report.passed:
            with_passed_subtest.add(report.nodeid)
    elif report.skipped:
        with_passed_subtest.discard(report.nodeid)
    elif report.when == "teardown" and report.nodeid in with_passed_subtest:
        report.user_properties.append(("asdlc-subtest-passed", ""))
