"""As much of pytest as the sample needs. It starts in a tenth of the time, which adds up."""

import os
import sys


class raises:
    def __init__(self, expected: type[BaseException]) -> None:
        self.expected = expected

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        assert kind is not None, "nothing was raised"
        return issubclass(kind, self.expected)


def main() -> int:
    sys.path.append("tests")
    cases: list[str] = []
    for module in sorted(name[:-3] for name in os.listdir("tests") if name.endswith(".py")):
        for name, test in vars(__import__(module)).items():
            if not name.startswith("test_"):
                continue
            failure = ""
            try:
                test()
            except Exception as error:
                failure = f'<failure type="{type(error).__name__}"/>'
            cases.append(f'<testcase classname="tests.{module}" name="{name}">{failure}</testcase>')
    with open("junit.xml", "w") as report:
        report.write(f"<testsuite>{''.join(cases)}</testsuite>")
    return int(any("<failure" in case for case in cases))


if __name__ == "__main__":
    sys.exit(main())
