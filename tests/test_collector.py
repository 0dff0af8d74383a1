import gc
from contextlib import suppress

import pytest

import scalegate
from scalegate.collector import RARELY
from tests.builders import NOW, node


class Source:
    """It notes the threshold while a verb reads it, and has no objects."""

    def entries(self):
        self.seen = gc.get_threshold()[0]
        return iter(())


@pytest.mark.parametrize(("own", "during"), [(500, RARELY), (0, 0), (2 * RARELY, 2 * RARELY)])
@pytest.mark.parametrize("more", [[node("a")], []], ids=["answer", "error"])
def test_a_call_leaves_the_collector_as_the_program_set_it(own, during, more):
    before, source = gc.get_threshold(), Source()
    gc.set_threshold(own, 7, 9)
    try:
        with suppress(scalegate.InputError):
            scalegate.evaluate([source, *more], now=NOW)
        assert (source.seen, gc.get_threshold()) == (during, (own, 7, 9))
    finally:
        gc.set_threshold(*before)
