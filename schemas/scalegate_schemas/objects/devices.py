"""Dynamic resource allocation: device classes, slices and claims."""

from scalegate_schemas.objects.meta import ClusterObject, Model, Object


class SliceSpec(Model):
    driver: str
    node_name: str = ""


class ResourceSlice(ClusterObject):
    kind: str = "ResourceSlice"
    spec: SliceSpec


class DeviceClass(ClusterObject):
    kind: str = "DeviceClass"


class DeviceTaintRule(ClusterObject):
    kind: str = "DeviceTaintRule"


class ResourceClaim(Object):
    kind: str = "ResourceClaim"


class ResourceClaimTemplate(Object):
    kind: str = "ResourceClaimTemplate"
