"""Facts about a ProvisioningRequest."""

from scalegate.simulation.provisioning import missing_templates, pods_wanted
from scalegate.simulation.state import Simulation
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.scheduling import RequestFacts
from scalegate_schemas.objects.autoscaling import ProvisioningRequest


def request_facts(sim: Simulation, request: ProvisioningRequest) -> RequestFacts:
    missing, cluster = missing_templates(sim, request), sim.cluster
    if missing and (not cluster.has_all("PodTemplate", request.namespace)):
        raise UndecidedError("IncompleteInput", f"the PodTemplate {missing[0]} was not dumped, or is malformed")
    provisioned = request.status.condition("Provisioned")
    return RequestFacts(
        name=request.name,
        namespace=request.namespace,
        labels=request.metadata.labels,
        annotations=request.metadata.annotations,
        parameters=request.spec.parameters,
        age=request.metadata.age(sim.now),
        wanted=pods_wanted(request),
        provisioning_class=request.spec.provisioning_class_name,
        last_refusal=provisioned.reason if provisioned and provisioned.status == "False" else None,
        missing_templates=missing,
    )
