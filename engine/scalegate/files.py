"""Finding, reading and writing the user's files."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from scalegate.errors import Place, problem

STDIN = "<stdin>"
WHAT_IS_READ = "only .json, .yaml and .yml files are read, gzipped or not, and nothing hidden or behind a link"
_BLOCK = 2**16
_READABLE = re.compile(r"\.(ya?ml|json)(\.gz)?$|^[^.]+\.gz$", re.IGNORECASE)
_OF_INTEREST = re.compile(r"\.(ya?ml|json|zip|tar|tgz)", re.IGNORECASE)
_GZIP = b"\x1f\x8b"


class Found(NamedTuple):
    readable: list[Path]
    skipped: list[Path]
    """Files of other types, hidden files and folders, and links to folders."""


def find(path: str | os.PathLike[str], exclude: Sequence[str] = ()) -> Found:
    """A file, or the YAML and JSON files under a folder. What a pattern of `exclude` matches is in neither list."""
    root, found = Path(path), Found([], [])
    if not root.is_dir():
        return found if _is_excluded(root, exclude) else Found([root], [])
    _search(root, exclude, found)
    if not found.readable and not exclude:
        raise problem("this folder has no .yaml, .yml or .json file", Place(str(root)))
    return found


def may_have_objects(skipped: Path) -> bool:
    return bool(_OF_INTEREST.search(skipped.name)) or skipped.is_symlink()


def expand(path: str | os.PathLike[str]) -> list[Path]:
    return find(path).readable


def _search(folder: Path, exclude: Sequence[str], found: Found) -> None:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise problem(f"can't be read: {error.strerror}", Place(str(folder))) from None
    for path in (each for each in paths if not _is_excluded(each, exclude)):
        if path.name.startswith(".") or (path.is_symlink() and path.is_dir()):
            found.skipped.append(path)
        elif path.is_dir():
            _search(path, exclude, found)
        else:
            (found.readable if _READABLE.search(path.name) else found.skipped).append(path)


def _is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern may match the path, a folder above it, or the name of either."""
    names = [text for each in (path, *path.parents) for text in (each.as_posix(), each.name)] if patterns else []
    return any(fnmatch(name, Path(os.path.normpath(pattern)).as_posix()) for pattern in patterns for name in names)


def read(path: Path, limit: int) -> bytes:
    """A file's text, as UTF-8."""
    return joined(blocks_of(path, limit))


def read_stdin(limit: int) -> bytes:
    return joined(blocks_of_stdin(limit))


def joined(blocks: Iterable[bytes]) -> bytes:
    text = io.BytesIO()  # bytes.join would have the text in memory twice
    text.writelines(blocks)
    return text.getvalue()


def blocks_of(path: Path, limit: int) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            yield from _blocks(file, str(path), limit)
    except OSError as error:
        raise problem(f"can't be read: {error.strerror}", Place(str(path))) from None


def blocks_of_stdin(limit: int) -> Iterator[bytes]:
    if sys.stdin is None or sys.stdin.isatty():
        raise problem("nothing is piped in", Place(STDIN), "Pipe in the output of kubectl or helm, or name a file.")
    return _blocks(sys.stdin.buffer, STDIN, limit)


def _blocks(file: Any, name: str, limit: int) -> Iterator[bytes]:
    too_large = problem(f"is larger than the limit of {limit // 2**20} MiB", Place(name))
    if os.fstat(file.fileno()).st_size > limit:
        raise too_large
    if file.peek(2).startswith(_GZIP):
        file = gzip.GzipFile(fileobj=file, mode="rb")
    try:
        first, size = file.read(_BLOCK), 0
        blocks = chain([first], iter(partial(file.read, _BLOCK), b""))
        # PowerShell's > writes UTF-16, and Notepad adds a byte order mark.
        for block in map(str.encode, codecs.iterdecode(blocks, json.detect_encoding(first))):
            if (size := size + len(block)) > limit:  # a pipe has no size
                raise too_large
            yield block
    except UnicodeError:
        hint = "If it is an archive, unpack it. If it is text, save it as UTF-8."
        raise problem("is not UTF-8 or UTF-16 text", Place(name), hint) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise problem(f"is a damaged gzip file: {error}", Place(name)) from None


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
