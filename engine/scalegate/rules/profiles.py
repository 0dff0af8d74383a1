"""From the names of profiles to their documents, in the order in which they apply."""

from collections.abc import Iterable

from scalegate.documents import Document, place
from scalegate.errors import problem
from scalegate.rules.layers import BUILT_IN, PolicyFiles
from scalegate.rules.params import Origin
from scalegate.rules.releases import Version, known_versions, read_version, release_profile
from scalegate_schemas.policy import OverlayFile


class Profiles:
    """The chosen profiles, and those that they extend. Each applies once, after what it extends."""

    def __init__(self, files: PolicyFiles, chosen: Iterable[str]) -> None:
        self.names: set[str] = set()
        self.release: Version | None = None
        self._files = files
        self._documents: list[Document] = []
        self._shipped_end = 0
        for name in chosen:
            self._add(name)

    def layers(self) -> list[tuple[Document, Origin]]:
        """The release comes after the shipped profiles, so that it finds their order, and before a team's."""
        layers = [(each, Origin.PROFILE) for each in self._documents]
        release = self._release_documents(str(release_profile(self.release)), set()) if self.release else []
        layers[self._shipped_end : self._shipped_end] = [(each, Origin.RELEASE) for each in release]
        return layers

    def is_rewritten(self, name: str) -> bool:
        """A team has a profile of its own by a shipped one's name, and it is no plain copy."""
        own = self._files.own_profiles.get(name)
        return own is not None and own.read_bytes() != (BUILT_IN / f"profiles/{name}.yaml").read_bytes()

    def _add(self, name: str) -> None:
        if name in self.names:
            return
        self.names.add(name)
        is_own = name in self._files.own_profiles
        if not is_own and (version := read_version(name)):
            self._choose_release(name, version)
            return
        documents = self._files.profile(name)
        for extended in _extended_by(documents):
            self._add(extended)
        self._documents += documents
        if not is_own:
            self._shipped_end = len(self._documents)

    def _release_documents(self, name: str, seen: set[str]) -> list[Document]:
        documents = [] if name in seen else self._files.release(name)
        seen.add(name)
        extended = (each for other in _extended_by(documents) for each in self._release_documents(other, seen))
        return [*extended, *documents]

    def _choose_release(self, name: str, version: Version) -> None:
        if not release_profile(version):
            hint = f"Cluster Autoscaler {known_versions()[0]} to {known_versions()[-1]} have one."
            raise problem(f"unknown profile {name}", place(name), hint)
        if self.release:
            raise problem(f"the profiles {self.release} and {name} are both releases", place(name), "Choose one.")
        self.release = version


def _extended_by(documents: Iterable[Document]) -> list[str]:
    """As typed, so that each name keeps its place."""
    overlays = (each for each in documents if each.kind == "Overlay" and "extends" in each.data)
    return [name for each in overlays if each.parse(OverlayFile).extends for name in each.data["extends"]]
