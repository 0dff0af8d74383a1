"""Any result as JSON."""

from typing import TextIO

import msgspec
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from scalegate.wording import CONTROL_CHARACTER
from scalegate_schemas.copying import copied
from scalegate_schemas.report import Report

_NO_DECISIONS = '"decisions":[]'
_DECISIONS_AT_ONCE = 200
_encode = msgspec.json.Encoder(enc_hook=to_jsonable_python).encode


def write_json(result: BaseModel, out: TextIO) -> None:
    if isinstance(result, Report):
        _write_report(result, out)
    else:
        out.write(printable_json(result.model_dump_json()))
    out.write("\n")


def _write_report(report: Report, out: TextIO) -> None:
    """Its decisions can be 100 MB of text, so they are written a few at a time."""
    before, after = printable_json(copied(report, decisions=[]).model_dump_json()).split(_NO_DECISIONS, 1)
    out.write(before + _NO_DECISIONS[:-1])
    for start in range(0, len(report.decisions), _DECISIONS_AT_ONCE):
        items = _encode(list(map(vars, report.decisions[start : start + _DECISIONS_AT_ONCE])))
        out.write("," * bool(start) + printable_json(items[1:-1].decode()))
    out.write("]" + after)


def printable_json(text: str) -> str:
    """One line of JSON, with the same meaning. JSON itself escapes only the first 32 control characters."""
    if text.isascii() and "\x7f" not in text:
        return text
    return CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
