"""The values of a WorkloadKind, in which `${...}` is a CEL expression and `{when, then}` is a condition."""

import re
from functools import cache
from typing import Any

from scalegate import limits
from scalegate.documents import place
from scalegate.errors import problem
from scalegate.wording import cel_gist

_VARIABLES = ("object", "name", "used", "variables", "item", "key")
_JVM_SIZE = re.compile(r"([0-9]{1,15})(?:([kmgtp])b?|(b))?")


class Variables:
    """The variables that expressions can read. Raises ValueError if one fails on them."""

    def __init__(self, **variables: Any) -> None:
        self._variables = variables
        self._activation: Any = None

    def with_variables(self, **variables: Any) -> "Variables":
        return Variables(**self._variables | variables)

    def value(self, written: Any) -> Any:
        """What is absent is None, and is left out of lists and mappings. A list within a list is spliced in."""
        if isinstance(written, str):
            return self._evaluate(written) if written.startswith("${") else str(written)
        if isinstance(written, dict):
            if len(written) == 2 and "when" in written and "then" in written:
                return self.value(written["then"]) if self.is_true(written["when"]) else None
            pairs = ((self.value(key), self.value(each)) for key, each in written.items())
            return {key: each for key, each in pairs if key is not None and each is not None}
        if isinstance(written, list):
            return [item for each in written for item in self.items(each)]
        return written

    def items(self, written: Any) -> list[Any]:
        found = self.value(written)
        return found if isinstance(found, list) else [] if found is None else [found]

    def is_true(self, written: Any) -> bool:
        return self.value(written) in (True, "true")

    def _evaluate(self, text: str) -> Any:
        from cel_expr_python import cel

        try:
            self._activation = self._activation or _environment().Activation(self._variables)
            result = _compiled(str(text)).eval(self._activation)
            if result.type() != cel.Type.ERROR:
                return next(iter(result.plain_value()), None)
            cause = result.value()
        except RuntimeError as error:
            cause = str(error)
        missing = re.search(r'Key not found in map : "(.*)"', cause)
        cause = f"the field {missing[1]} is missing" if missing else f"a field has a wrong value ({cel_gist(cause)})"
        raise ValueError(f"{cause}, and {place(text)} needs it")


def is_expression(written: object) -> bool:
    return isinstance(written, str) and written.startswith("${")


def check_expressions(written: Any) -> None:
    """Raises `InputError` for the first that doesn't compile."""
    if isinstance(written, dict | list):
        for each in [*written, *written.values()] if isinstance(written, dict) else written:
            check_expressions(each)
    elif isinstance(written, str) and "${" in written:
        if not is_expression(written) or not written.rstrip().endswith("}"):
            raise problem("an expression must be the whole value", place(written), "Join texts inside it with +.")
        if len(written) > limits.CEL_CHARACTERS:
            raise problem(f"an expression is over the limit of {limits.CEL_CHARACTERS:,} characters", place(written))
        try:
            _compiled(str(written))
        except RuntimeError as error:
            raise problem(f"not valid CEL: {cel_gist(error)}", place(written)) from None


@cache
def _compiled(text: str) -> Any:
    # The library can't return an optional, so the result comes in a list of one or none.
    source = text.rstrip()[2:-1]
    return _environment().compile(
        f"cel.bind(r, dyn({source}\n), type(r) != optional_type ? [r] : r.hasValue() ? [r.value()] : [])"
    )


def _mebibytes(size: object) -> int:
    """A size as the JVM writes it, such as 512m or 4g. A plain number is in MiB."""
    if not (found := _JVM_SIZE.fullmatch(str(size).strip().lower())):
        raise ValueError(f"{size} is not a size such as 512m or 4g")
    return int(found[1]) * int(1024 ** "bkmgtp".index(found[2] or found[3] or "m")) // 2**20


@cache
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

    extensions = ext_bindings.ExtBindings, ext_lists.ExtLists, ext_math.ExtMath, ext_optional.ExtOptional
    mebibytes = cel.Overload("mebibytes", cel.Type.INT, [cel.Type.STRING], impl=_mebibytes)
    return cel.NewEnv(
        variables=dict.fromkeys(_VARIABLES, cel.Type.DYN),
        extensions=[each() for each in (*extensions, ext_strings.ExtStrings)],
        functions=[cel.FunctionDecl("mebibytes", [mebibytes])],
    )
