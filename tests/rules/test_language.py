import pytest

from scalegate import InputError
from tests.authoring.documents import typed_rule
from tests.builders import CA, ago, decisions, evaluate, obj, pod

CART = pod(
    "cart-0",
    on="n",
    namespace="shop",
    labels={"app.kubernetes.io/name": "cart", "version": "1.10", "country": "no"},
    annotations={CA + "safe-to-evict": "false"},
    created=ago(hours=2),
    priority=5,
    volumes=[{"name": "scratch", "emptyDir": {}}],
)
SHOP = obj("v1", "Namespace", "shop", labels={"team": "web"})


@pytest.fixture
def decide(write):
    return lambda *rule: decisions("eviction", [CART, SHOP], policies=write("p.yaml", typed_rule(*rule)))["cart-0"]


@pytest.mark.parametrize(
    ("holding", "failing"),
    [
        ("{pod.namespace: shop}", "{pod.namespace: sho}"),
        ("{pod.namespace: [db, shop]}", "{pod.namespace: {in: [db]}}"),
        ("{pod.priority: {le: 5, ge: 5}}", "{pod.priority: {lt: 5}}"),
        ("{pod.age: {gt: 1h59m}}", "{pod.age: {gt: 2h}}"),
        ("{pod.priorityClass: {exists: no}}", "{pod.priorityClass: {exists: yes}}"),
        ("{pod.localVolumes: {contains: [a, scratch]}}", "{pod.localVolumes: {contains: scr}}"),
        ("{pod.name: {contains: art}}", "{pod.labels: {contains: cart}}"),
        ("{pod.name: {glob: 'cart-[0-3]'}}", "{pod.name: {glob: 'Cart*'}}"),
        ("{pod.localVolumes: {glob: 's*'}}", "{pod.localVolumes: {glob: 's?'}}"),
        ("{pod.labels.app.kubernetes.io/name: cart}", "{pod.labels.app: cart}"),
        ("{namespace.labels.team: web}", "{namespace.labels.team: {not: web}}"),
        ("{budget.disruptionsAllowed: {not: {lt: 1}}}", "{budget.disruptionsAllowed: {ge: 1}}"),
        ("{pod.priority: {gt: {param: min-replica-count}}}", "{pod.priority: {lt: {fact: pod.claims}}}"),
        ("{any: [{pod.mirror: true}, {pod.ready: true}]}", "{all: [{pod.mirror: true}, {pod.ready: true}]}"),
        ("{not: {pod.mirror: true, pod.ready: true}}", "{not: {any: [{pod.mirror: true}, {pod.ready: true}]}}"),
        ("{pod.safeToEvict: false}", "{pod.safeToEvict: true}"),
        ('{pod.safeToEvict: "false"}', '{pod.safeToEvict: "False"}'),
        ('{pod.labels.country: "no"}', '{pod.labels.country: "false"}'),
        ("{pod.labels.version: 1.10}", "{pod.labels.version: 1.1}"),
        ('{pod.ready: "true"}', "{pod.ready: off}"),
        ('{cel: "object.spec.priority == 5"}', '{cel: "has(object.spec.hostNetwork)"}'),
    ],
)
def test_a_condition_holds_of_just_what_it_says(decide, holding, failing):
    assert decide(holding).rule == "mine"
    assert decide(failing).rule == "marked-not-safe"


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ("{pod.controlerKind: Job}", "Did you mean pod.controllerKind?"),
        ("{pod.label.app: x}", "Did you mean pod.labels.app?"),
        ("{pod.priority.x: 1}", "Did you mean pod.priority?"),
        ("{params.min-replicas-count: 1}", "Did you mean params.min-replica-count?"),
        ("{pod.phase: Runing}", "Did you mean Running?"),
        ("{pod.safeToEvict: no}", "YAML reads no as a boolean"),
        ("{pod.labels.x: on}", "YAML reads on as a boolean"),
        ("{pod.age: {gt: 30}}", "takes a duration"),
        ("{pod.priority: high}", "takes a whole number"),
        ("{pod.name: {lt: a}}", "can't be tested with lt"),
        ("{pod.name: {in: []}}", "one or more values"),
        ("{pod.name: }", "has no test"),
        ("{pod.age: {gt: {param: min-replica-count}}}", "against params.min-replica-count"),
        ("{pod.mirror: true, pod.mirror: false}", "appears twice"),
        ("{decision.verdict: evict}", "unknown fact decision.verdict"),
        ("{any: {pod.mirror: true}}", "takes a list"),
        ("{cel: 'object.'}", "not valid CEL"),
        ("{cel: '1 + 1'}", "must give a boolean"),
    ],
)
def test_a_mistake_in_a_condition_is_named_with_its_line(decide, when, said):
    with pytest.raises(InputError, match=r"p\.yaml:7:\d+: error") as raised:
        decide(when)
    assert said in str(raised.value)


def test_all_of_a_rules_mistakes_are_reported_at_once(decide):
    with pytest.raises(InputError, match=r"(?s)pod\.nme.*pod\.redy.*blok"):
        decide("{pod.nme: a, pod.redy: true}", "verdict: blok")


def test_a_message_shows_facts_and_params(decide):
    message = "{{{pod.name}}} {pod.age} {pod.labels.absent} {pod.localVolumes} {params.min-replica-count}"
    assert decide("{}", f"verdict: block\n      message: '{message}'").message == "{cart-0} 2h none scratch 0"


@pytest.mark.parametrize("placeholder", ["{pod.name.__class__}", "{pod}", "{0}", "{pod.name!r}", "{pod.name:>9}", "{"])
def test_a_message_reaches_nothing_else(decide, placeholder):
    with pytest.raises(InputError, match=r"p\.yaml:9"):
        decide("{}", f"verdict: block\n      message: '{placeholder}'")


def test_a_cel_condition_that_fails_is_an_error_and_no_quiet_mismatch(write):
    report = evaluate([CART], policies=write("p.yaml", typed_rule("{cel: object.spec.hostNetwork}")), only="eviction")
    assert [(each.verdict, each.reason) for each in report.decisions] == [("undecided", "ExpressionFailed")]
    assert "p.yaml:7" in report.errors[0].message


def test_other_tests_guard_a_cel_condition(decide):
    assert decide("{cel: object.spec.hostNetwork, pod.namespace: db}").rule == "marked-not-safe"


def test_a_rule_that_multiplies_out_too_far_is_refused(decide):
    pairs = ", ".join(f"{{any: [{{pod.labels.a{n}: x}}, {{pod.labels.b{n}: x}}]}}" for n in range(30))
    with pytest.raises(InputError, match="more ways than the limit"):
        decide(f"{{all: [{pairs}]}}")
