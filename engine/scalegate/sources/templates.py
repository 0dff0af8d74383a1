"""Tells a template that has yet to be rendered from a manifest with a mistake."""

import re
from contextlib import suppress

import yaml

_ACTION = re.compile(r"\{[{%]")


def is_template(text: bytes, broken_line: int) -> bool:
    """Braces inside a string, as in an alerting rule, don't excuse a mistake elsewhere in the file."""
    lines = text.decode().split("\n")
    if any(_ACTION.search(line) for line in lines[broken_line - 1 : broken_line]):
        return True
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.CSafeLoader):
            mark = token.start_mark if isinstance(token, yaml.FlowMappingStartToken) else None
            if mark and _ACTION.match("".join(lines[mark.line : mark.line + 1]), mark.column):
                return True
    return False
