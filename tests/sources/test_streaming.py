"""A dump that is read block by block gives what it gives when it is read whole."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalegate import InputError
from scalegate.sources.kubectl_json import streamed_entries
from scalegate.sources.raw import RawObject
from scalegate.sources.reader import dump_entries
from tests.builders import node, pod

ITEMS = [node("n"), *(pod(f"p{n}", "n", annotations={"note": "é\n        },"}) for n in range(48))]
DUMP = (
    json.dumps({"apiVersion": "v1", "items": ITEMS, "kind": "List", "metadata": {"resourceVersion": ""}}, indent=4)
    + "\n"
)
TEXTS = {
    "one list": DUMP,
    "two lists": DUMP + DUMP,
    "two lists as YAML documents": f"{DUMP}---\n{DUMP}",
    "cut short": DUMP[:-900],
    "a broken last item": DUMP.replace('"p47"', "p47"),
    "a broken item": DUMP.replace('"p9"', "p9"),
    "an item that is indented by hand": DUMP.replace("\n            },", "\n        },", 7),
    "two items on one line": DUMP.replace("\n        },\n        {", "\n        }, {", 3),
    "an empty line": DUMP.replace("\n        },\n", "\n        },\n\n", 3),
    "a comma that is missing": DUMP.replace("\n        },\n", "\n        }\n", 3),
    "a comma too many": DUMP.replace("\n        }\n    ]", "\n        },\n    ]"),
    "one page": DUMP.replace('"resourceVersion": ""\n    }\n}', '"continue": "x"\n    }\n}'),
    "Windows line ends": DUMP.replace("\n", "\r\n"),
}


def outcome(entries):
    try:
        return [(json.loads(bytes(e.json)), e.place) if isinstance(e, RawObject) else e for e in entries]
    except InputError as error:
        return str(error)


def blocks(text, size):
    return (text[start : start + size] for start in range(0, len(text), size))


@pytest.mark.parametrize("name", TEXTS)
@given(size=st.integers(50, 6000))
def test_objects_places_and_errors_do_not_depend_on_the_blocks(name, size):
    text = TEXTS[name].encode()
    assert outcome(streamed_entries(blocks(text, size), "f", dump_entries)) == outcome(dump_entries(text, "f"))


def test_objects_come_before_the_text_has_ended():
    unread = blocks(DUMP.encode(), 2000)
    assert next(each for each in streamed_entries(unread, "f", dump_entries) if isinstance(each, RawObject))
    assert len(list(unread)) > 1
