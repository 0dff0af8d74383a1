"""Any result as JSON."""

from typing import TextIO

from pydantic import BaseModel


def write_json(result: BaseModel, out: TextIO) -> None:
    out.write(result.model_dump_json())
    out.write("\n")
