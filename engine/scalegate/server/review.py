"""AdmissionReview v1, as far as it is read and written."""

from typing import Any, Literal

from msgspec import Struct, field


class KindName(Struct):
    group: str = ""
    version: str = ""
    kind: str = ""


class ResourceName(Struct):
    group: str = ""
    resource: str = ""


class User(Struct):
    username: str = ""


class Request(Struct, rename="camel"):
    uid: str
    operation: str
    kind: KindName = field(default_factory=KindName)
    resource: ResourceName = field(default_factory=ResourceName)
    sub_resource: str = ""
    namespace: str = ""
    name: str = ""
    user_info: User = field(default_factory=User)
    object: dict[str, Any] | None = None
    old_object: dict[str, Any] | None = None
    dry_run: bool | None = None


class Question(Struct, rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: Request


class Status(Struct):
    message: str
    code: int = 403
    reason: str = "Forbidden"


class Response(Struct, rename="camel", omit_defaults=True):
    uid: str
    allowed: bool
    status: Status | None = None
    warnings: list[str] = field(default_factory=list)
    audit_annotations: dict[str, str] = field(default_factory=dict)


class Answer(Struct, rename="camel"):
    response: Response
    api_version: str = "admission.k8s.io/v1"
    kind: str = "AdmissionReview"
