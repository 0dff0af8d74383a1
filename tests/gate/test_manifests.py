import subprocess
import sys

import pytest
import yaml

from scalegate import InputError
from tests.builders import budget, obj, workload
from tests.gate.scenes import SCRATCH, WEB, checked, codes, decided, severities, web

TYPED = """\
# only a comment
---
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
  labels: &labels {app: web}
spec:
  replicas: null
  template:
    metadata: {labels: *labels}
    spec:
      containers: [{name: main, image: app, resources: null}]
      volumes:
        - name: scratch
          emptyDir:
"""
BROKEN = "apiVersion: v1\nkind: ConfigMap\ndata:\n  alert: '{{ $labels.pod }}'\n  rest: [1,\n"


@pytest.mark.parametrize(
    "content", [TYPED.encode(), TYPED.replace("\n", "\r\n").encode("utf-8-sig"), TYPED.encode("utf-16")]
)
def test_a_file_as_people_save_it(write, content):
    path = write("web.yaml", content)
    found = decided(checked(path))["web"]
    assert (found.reason, found.details["place"]) == ("LocalStorageRequested", f"{path}:4")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("", "empty"),
        ("# nothing yet\n", "only comments"),
        ("kind: Deployment\nreplicaCount: 2\n", "not a Kubernetes object"),
        ("apiVersion: v2\nname: chart\n", "not a Kubernetes object"),
        ("{{- if .Values.on }}\nkind: Pod\n{{- end }}\n", "unrendered template"),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "unrendered template"),
        ('kind: Pod\nmetadata:\n  labels:\n    {{- include "labels" . | nindent 4 }}\n', "unrendered template"),
        ("{% if on %}\nkind: Pod\n{% endif %}\n", "unrendered template"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "not rendered"),
        (yaml.safe_dump({**web(), "apiVersion": "extensions/v1beta1"}), "not a known kind"),
    ],
)
def test_what_is_skipped_is_named_and_alone_is_an_error(write, content, why):
    other = write("repo/other.yaml", content)
    with pytest.raises(InputError, match=f"(?s)nothing to check.*{why}"):
        checked(other)
    (warning,) = checked(write("repo/web.yaml", [web()]).parent).warnings
    assert why in warning.message
    assert warning.place.startswith(str(other))


def test_braces_in_a_string_dont_make_a_broken_file_a_template(write, cli):
    write("repo/web.yaml", [web()])
    folder = write("repo/alerts/broken.yaml", BROKEN).parents[1]
    result = cli("check", folder)
    assert (result.code, result.out) == (2, "")
    assert "broken.yaml:6" in result.err
    for pattern in ("alerts", "broken.*", f"{folder}/alerts/"):
        assert cli("check", folder, "--exclude", pattern).code == 0


def test_a_malformed_object_gives_the_report_on_the_rest(write, cli):
    result = cli("check", write("m.yaml", [web(), workload("Deployment", "odd", replicas="two")]), "-o", "json")
    assert result.code == 2
    assert {each["subject"] for each in result.json["decisions"]} == {"Deployment/default/web"}
    assert "Deployment/default/odd" in result.err


@pytest.mark.parametrize(("dev", "prod"), [("dev/all.yaml", "prod/all.yaml"), ("dev.yaml", "prod.yaml")])
def test_each_environments_copy_is_judged_with_its_own_budget(write, tmp_path, dev, prod):
    write(dev, [web(1)])
    write(prod, [web(2), budget("b", WEB, minAvailable=2)])
    report = checked(tmp_path)
    found = {each.details["place"]: each.verdict for each in report.decisions if each.policy == "gate"}
    assert found == {f"{tmp_path / dev}:1": "pass", f"{tmp_path / prod}:1": "error"}
    assert codes(report) == ["duplicate-object"]


def test_what_environments_share_is_judged_with_each_and_listed_once(write, tmp_path):
    write("base/all.yaml", [web(2), budget("for-prod", {"app": "db"}, minAvailable=0)])
    write("dev/all.yaml", [budget("b", WEB, minAvailable=1)])
    write("prod/all.yaml", [budget("b", WEB, minAvailable=2), workload("StatefulSet", "db")])
    report = checked(tmp_path)
    assert (report.summary["gate"], codes(report)) == ({"error": 1, "pass": 1, "failing": 1}, ["duplicate-object"])


def test_the_folders_of_one_environment_stay_together(write, tmp_path):
    for environment, replicas, wanted in (("dev", 1, 0), ("prod", 3, 3)):
        write(f"{environment}/apps/web.yaml", [web(replicas)])
        write(f"{environment}/budgets/web.yaml", [budget("b", WEB, minAvailable=wanted)])
    found = [(each.details["place"], each.verdict) for each in checked(tmp_path).decisions if each.policy == "gate"]
    assert found == [(f"{tmp_path}/dev/apps/web.yaml:1", "pass"), (f"{tmp_path}/prod/apps/web.yaml:1", "error")]


def test_no_copy_in_one_file_hides_another(write):
    for copies in ([web(), web(volumes=SCRATCH)], [web(volumes=SCRATCH), web()]):
        assert checked(write("m.yaml", copies)).summary["gate"] == {"error": 1, "pass": 1, "failing": 1}


def test_a_file_that_is_named_twice_counts_once(write):
    path = write("repo/web.yaml", [web(), budget("b", WEB, minAvailable=1)])
    assert checked([path, path.parent]).summary["gate"] == {"error": 1, "failing": 1}


def test_a_namespace_is_given_to_objects_that_name_none():
    objects = [web(namespace=None), budget("b", WEB, namespace="shop", minAvailable=1), obj("v1", "Service", "web")]
    assert severities(objects)["web"][0] == "pass"
    report = checked(objects, namespace="shop")
    assert (decided(report)["web"].subject, decided(report)["web"].verdict) == ("Deployment/shop/web", "error")
    assert report.summary["otherKinds"] == {"Service": 1}


def test_helms_output_leads_back_to_the_template(write, tmp_path):
    write("charts/shop/templates/web.yaml", "")
    rendered = f"---\n# Source: shop/templates/web.yaml\n{yaml.safe_dump(web(volumes=SCRATCH))}"
    command = [sys.executable, "-m", "scalegate", "check", "-", "--output", "github"]
    result = subprocess.run(command, input=rendered, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout.startswith("::error file=charts/shop/templates/web.yaml,line=1,")
    assert subprocess.run(command, input="", capture_output=True).returncode == 2


@pytest.mark.parametrize("mistake", [{"kind": "deployment"}, {"kind": "Deploymnet"}, {"apiVersion": "v1"}])
def test_a_misspelt_workload_is_an_error(mistake):
    (error,) = checked([{**web(), **mistake}, workload("Job", "fine")]).errors
    assert "Did you mean Deployment of apps/v1?" in error.message
