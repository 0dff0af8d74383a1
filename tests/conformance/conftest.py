import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.conformance.control_plane import PROGRAMS, ControlPlane


@pytest.fixture(scope="session")
def binaries() -> Path:
    folder = os.environ.get("KUBEBUILDER_ASSETS")
    if folder and all((Path(folder) / program).exists() for program in PROGRAMS):
        return Path(folder)
    problem = f"KUBEBUILDER_ASSETS must name a folder with {', '.join(PROGRAMS)}"
    if folder or os.environ.get("SCALEGATE_REQUIRE_CONFORMANCE") == "1":
        pytest.fail(problem, pytrace=False)
    pytest.skip(problem)


@pytest.fixture(scope="module")
def plane(binaries: Path) -> Iterator[ControlPlane]:
    """A control plane of the module's own, with no scheduler and no controllers until a test starts them."""
    with ControlPlane(binaries) as started:
        yield started
