"""Finding, reading and writing the user's files."""

import codecs
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

from scalegate.errors import Place, problem

STDIN = "<stdin>"
_BLOCK = 2**18


def expand(path: str | os.PathLike[str]) -> list[Path]:
    """A file, or the YAML and JSON files under a folder. Hidden files and folders are passed over."""
    root = Path(path)
    if not root.is_dir():
        return [root]
    found = [
        file
        for file in sorted(root.rglob("*"))
        if file.suffix.lower() in (".yaml", ".yml", ".json")
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(root).parts)
    ]
    if not found:
        raise problem("this folder holds no .yaml, .yml or .json file", Place(str(root)))
    return found


def read(path: Path, limit: int) -> bytes:
    """A file's text, as UTF-8."""
    try:
        with path.open("rb") as file:
            return _read(file, str(path), limit)
    except OSError as error:
        raise problem(f"can't be read: {error.strerror}", Place(str(path))) from None


def read_stdin(limit: int) -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise problem("nothing is piped in", Place(STDIN), "Pipe in the output of kubectl or helm, or name a file.")
    return _read(sys.stdin.buffer, STDIN, limit)


def _read(file: BinaryIO, name: str, limit: int) -> bytes:
    too_large = problem(f"is larger than the limit of {limit // 2**20} MiB", Place(name))
    if os.fstat(file.fileno()).st_size > limit:
        raise too_large
    first, text = file.read(_BLOCK), io.BytesIO()
    blocks = chain([first], iter(partial(file.read, _BLOCK), b""))
    try:
        # PowerShell's > writes UTF-16, and Notepad adds a byte order mark.
        for block in codecs.iterdecode(blocks, json.detect_encoding(first)):
            if text.tell() + text.write(block.encode()) > limit:  # a pipe has no size
                raise too_large
    except UnicodeError:
        raise problem("is not UTF-8 or UTF-16 text", Place(name), "Is it compressed, or cut short?") from None
    return text.getvalue()


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file so that a failure leaves the old one whole."""
    target = path.resolve()
    special = path.exists() and not path.is_file()  # such as /dev/stdout, which must not be replaced
    draft = path if special else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        if not special:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise problem(f"can't be written: {error.strerror}", Place(str(path))) from None
    finally:
        if not special and draft.exists():
            draft.unlink()
