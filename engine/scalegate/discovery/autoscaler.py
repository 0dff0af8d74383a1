"""Finds Cluster Autoscaler's release and flags, and keeps apart what was found and what was assumed."""

from collections.abc import Mapping
from dataclasses import replace

from scalegate.discovery.flags import Invocation, invocations, with_flags
from scalegate.discovery.providers import PROVIDERS, Provider, firm_provider, likely_providers
from scalegate.errors import Place
from scalegate.rules.layers import built_in
from scalegate.rules.library import Library
from scalegate.rules.params import Origin
from scalegate.rules.releases import Version, known_versions, nearest_known
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.devices import ResourceSlice
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.workloads import Workload
from scalegate_schemas.report import Autoscaler, Notice

NAME = "Cluster Autoscaler"
_DRA = "enable-dynamic-resource-allocation"
_OFF_UNLESS_PASSED = ("enable-provisioning-requests",)
"""Features that we take to be on while nothing shows the flags."""


def discover(library: Library, cluster: Cluster, places: Mapping[str, Place]) -> tuple[Library, list[Notice]]:
    """The library as the cluster's own autoscaler would have it, and what there is to warn of."""
    search = _Search(library, cluster)
    library = library.under(search.profiles())
    library = search.read_flags(library, search.pod) if search.pod else search.assume_flags(library)
    notices = [
        copied(n, place=str(places[n.subject])) if n.subject and n.subject in places else n for n in search.notices
    ]
    return replace(library, autoscalers=(search.result,)), notices


class _Search:
    def __init__(self, library: Library, cluster: Cluster) -> None:
        self._cluster, self._given = cluster, library
        self._pods = invocations(cluster)
        self._kubelets = Version(cluster.minor_version) if cluster.minor_version else None
        self.pod = next(iter(self._pods), None)
        self.result = Autoscaler(name=NAME)
        self.notices: list[Notice] = []

    def profiles(self) -> list[str]:
        """Those that were given, between those of the provider and the release. The profile `default` adds none."""
        given, chosen = self._given.profiles, self._given.resolved
        if "default" in chosen.names:
            self._keep_release(chosen.release or known_versions()[-1])
            return list(given)
        provider, named = firm_provider(self._cluster.all(Node)), _providers_of(self._given)
        before = [] if self.pod or named else self._provider_profile(provider)
        if chosen.release:
            self._keep_release(chosen.release)
            return [*before, *given]
        return [*before, *given, *self._release_profile(follows_kubelets=bool(self.pod or provider or named))]

    def read_flags(self, library: Library, pod: Invocation) -> Library:
        """A flag that the pod doesn't pass has the default of its release, whatever a provider's profile says."""
        not_passed: dict[str, object] = {name: False for name in _OFF_UNLESS_PASSED if library.params.find(name)}
        for provider in _providers_of(library):
            release = library.resolved.release
            defaults = library.under([str(release)] if release else []).params.values
            for document in built_in(f"profiles/{provider.profile}.yaml"):
                not_passed |= {name: defaults[name] for name in document.data.get("params", ())}
        library, notices = with_flags(library.setting(not_passed, Origin.CLUSTER, pod.subject), pod)
        self.notices += notices
        self.result.found += [f"{pod.subject} and its flags", *self._dra_state(library)]
        if any(each.subject == pod.subject and not each.replicas for each in self._cluster.all(Workload)):
            message = "It is scaled to zero, so no node is added or removed. This is what it would do if it ran."
            fix = "Scale it up again."
            self.notices.append(
                Notice(code="autoscaler-stopped", subject=pod.subject, message=message, fix=fix, caveat=True)
            )
        if other := next((each for each in self._pods if (each.words, each.version) != (pod.words, pod.version)), None):
            message = f"Its version and flags count for every node, and those of {other.subject} differ."
            self.notices.append(Notice(code="several-autoscalers", subject=pod.subject, message=message, caveat=True))
        return library

    def assume_flags(self, library: Library) -> Library:
        """DRA is taken to be on wherever there are ResourceSlices, if the release has it at all."""
        profiles = " and ".join(each.profile for each in _providers_of(library))
        self.result.assumed.append(f"the flags of the profile {profiles}" if profiles else "default flags")
        dra = library.params.find(_DRA)
        if not dra or dra.origin > Origin.DEFAULT:
            return library
        if not dra.value and self._cluster.all(ResourceSlice) and library.params.values["dra-support"] != "none":
            library = library.setting({_DRA: True}, Origin.PROFILE, "the ResourceSlices")
        self.result.assumed += self._dra_state(library)
        return library

    def _dra_state(self, library: Library) -> list[str]:
        state = (
            "unknown" if _DRA in library.params.values.unreadable else "on" if library.params.values[_DRA] else "off"
        )
        return [f"DRA {state}"] if self._cluster.all(ResourceSlice) else []

    def _provider_profile(self, provider: Provider | None) -> list[str]:
        if not provider:
            self._suggest_profiles()
            return []
        self.result.found.append(f"the marks of {provider.title}")
        if not provider.hides_autoscaler:
            message = f"On {provider.title} you run {NAME} yourself, and the input doesn't have its pod."
            fix = "If it runs, add its pod to the input or give its flags with --set."
            self.notices.append(Notice(code="autoscaler-pod-missing", message=message, fix=fix, caveat=True))
        if self._given.resolved.is_rewritten(provider.profile):
            message = f"This is {provider.title}. Your own profile {provider.profile} applies only if you choose it."
            fix = f"Add --profile {provider.profile}, or --profile default to keep these rules."
            self.notices.append(Notice(code="profile-suggested", message=message, fix=fix, caveat=True))
            return []
        return [provider.profile] if self._has_profile(provider) else []

    def _has_profile(self, provider: Provider) -> bool:
        return not self._kubelets or self._kubelets.minor >= provider.profile_since

    def _suggest_profiles(self) -> None:
        if likely := list(filter(self._has_profile, likely_providers(self._cluster.all(Node)))):
            titles = " and ".join(each.title for each in likely)
            flags = " ".join(f"--profile {each.profile}" for each in likely)
            message = f"The nodes have labels of {titles}, whose rules for scale-down differ, but no firm mark of it."
            fix = f"Add {flags}, or --profile default to keep these rules."
            self.notices.append(Notice(code="profile-suggested", message=message, fix=fix))

    def _keep_release(self, chosen: Version) -> None:
        seen = self.pod and self.pod.version
        self.result.version = str(chosen)
        differs = f" although its image is {seen}" if seen and seen.minor != chosen.minor else ""
        self.result.assumed.append(f"the release that --profile gives{differs}")

    def _release_profile(self, follows_kubelets: bool) -> list[str]:
        """Empty for the newest release, which the built-in policies describe."""
        newest, kubelets, version = known_versions()[-1], self._kubelets, self.pod and self.pod.version
        if not version and kubelets and follows_kubelets:
            version = kubelets
            self.result.assumed.append("the release of the kubelets")
        elif not version:
            version = newest
            differs = f" although the kubelets run {kubelets}" if kubelets and kubelets.minor < newest.minor else ""
            self.result.assumed.append(f"the newest release{differs}")
        self.result.version, known = str(version), nearest_known(version)
        if known != version:
            self.result.assumed.append(f"the rules of {known}")
            message = f"{NAME} {version} has no profile, so it is judged as {known}, the nearest release that has one."
            self.notices.append(Notice(code="release-not-known", message=message, caveat=True))
        return [] if known.minor == newest.minor else [str(known)]


def _providers_of(library: Library) -> list[Provider]:
    return [each for each in PROVIDERS if each.profile in library.resolved.names]
