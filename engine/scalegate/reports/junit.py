"""JUnit XML, as CI servers read it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TextIO
from xml.etree import ElementTree

from scalegate.wording import printable

# XML can't contain these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class JunitCase(NamedTuple):
    name: str
    outcome: Literal["passed", "failure", "error", "skipped"] = "passed"
    message: str = ""
    """One line."""
    text: str = ""
    """The whole story. For a case that passed it is its output."""
    file: str = ""
    line: int = 0


class Suite(NamedTuple):
    name: str
    cases: Sequence[JunitCase]


def write_junit(name: str, suites: Sequence[Suite], out: TextIO) -> None:
    root = ElementTree.Element("testsuites", _totals(name, (case for suite in suites for case in suite.cases)))
    for suite in suites:
        parent = ElementTree.SubElement(root, "testsuite", _totals(suite.name, suite.cases))
        for case in suite.cases:
            about = _attributes(name=case.name, classname=suite.name, file=case.file, line=case.line)
            element = ElementTree.SubElement(parent, "testcase", about)
            if case.outcome != "passed":
                ElementTree.SubElement(element, case.outcome, _attributes(message=case.message)).text = _xml(case.text)
            elif case.text:
                ElementTree.SubElement(element, "system-out").text = _xml(case.text)
    ElementTree.indent(root)
    out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n')


def _totals(name: str, cases: Iterable[JunitCase]) -> dict[str, str]:
    count = Counter[str](case.outcome for case in cases)
    totals = {"tests": count.total(), "failures": count["failure"], "errors": count["error"]}
    return {
        "name": _xml(printable(name)),
        **{key: str(n) for key, n in totals.items()},
        "skipped": str(count["skipped"]),
    }


def _attributes(**values: str | int) -> dict[str, str]:
    return {key: _xml(printable(str(value))) for key, value in values.items() if value}


def _xml(text: str) -> str:
    return _FORBIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
