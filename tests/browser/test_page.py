"""The HTML page, in a real browser."""

import io
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from scalegate.api.evaluate import evaluate_page
from scalegate.reports.html import write_html
from tests.builders import CA, NOW, budget, claim, gpu_class, gpu_slice, node, pod, uses

APP = {"app": "cart"}
CLUSTER = [
    *map(node, ("busy", "empty", "held")),
    pod("big", on="busy", cpu="3"),
    pod("cart-0", on="held", labels=APP),
    budget("cart", APP, 0, minAvailable=1),
    *(gpu_class(), node("trainer", group="gpu"), gpu_slice("trainer", 4), claim("c", 3, on="trainer")),
    pod("train", on="trainer", resourceClaims=uses("c")),
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing = pytest.fail if os.environ.get("SCALEGATE_REQUIRE_BROWSER") == "1" else pytest.skip
        missing("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file. Afterwards, checks that the page raised no error and asked for nothing else."""
    context, trouble = browser.new_context(offline=True), []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert trouble == []


@pytest.fixture
def report(visit, cli, write, tmp_path):
    def open_report(objects, *verb):
        path, cluster = tmp_path / "report.html", write("cluster.yaml", objects)
        assert (
            cli(*(verb or ["evaluate"]), cluster, "--now", NOW.isoformat(), "-o", "html", "--output-file", path).code
            == 0
        )
        return visit(path)

    return open_report


def tile(page, name):
    return page.locator(f".tile[aria-label^='{name},']")


def style(locator, name):
    return locator.evaluate("(each, name) => getComputedStyle(each).getPropertyValue(name)", name)


def test_the_map_shows_groups_verdicts_utilization_and_devices(report):
    page = report(CLUSTER)
    expect(page.locator("#map h3")).to_have_text(["general 3 nodes, 1 can go", "gpu 1 node, 0 can go"])
    assert len({style(tile(page, name), "border-top-color") for name in ("busy", "empty", "held")}) == 3
    assert style(tile(page, "busy"), "--fill") == "75%"
    expect(tile(page, "trainer")).to_contain_text("3/4 gpu.example.com")


def test_a_click_explains_and_search_and_fixes_narrow_the_map(report):
    page = report(CLUSTER)
    tile(page, "busy").click()
    expect(page.locator("#detail")).to_contain_text("75% of its cpu is requested")
    page.get_by_role("button", name="Relax the budget default/cart").click()
    expect(page.locator(".tile:visible")).to_have_count(1)
    page.locator(".tile:visible").click()
    expect(page.locator("#detail")).to_contain_text("can never allow an eviction")
    page.get_by_role("button", name="Relax the budget default/cart").click()
    page.get_by_role("searchbox").fill("GPU")
    expect(page.locator(".tile:visible b")).to_have_text(["trainer"])


def test_it_works_by_keyboard_alone(report):
    page = report(CLUSTER)
    for key in ("/", "Tab", "Tab", "Tab", "Tab", "Home", "ArrowRight"):
        page.keyboard.press(key)
    expect(tile(page, "empty")).to_be_focused()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_contain_text("trainer")
    page.keyboard.press("Escape")
    expect(tile(page, "trainer")).to_be_focused()


def test_it_follows_light_and_dark(report):
    page, brightness = report(CLUSTER), {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours = (style(page.locator("body"), name) for name in ("background-color", "color"))
        brightness[scheme] = [int(colour.removeprefix("rgb(").split(",")[0]) > 128 for colour in colours]
    assert brightness == {"light": [True, False], "dark": [False, True]}


def test_a_plans_page_shows_its_what_ifs_and_moves(report):
    page = report(
        [node("a"), node("b"), node("c"), pod("p", on="a"), pod("q", on="b", cpu="3")], "plan", "--remove", "c"
    )
    expect(page.locator("#summary")).to_contain_text("What if removed: c. 1 of 2 nodes can go together")
    tile(page, "a").click()
    expect(page.locator("#detail")).to_contain_text("Pod/default/p → b")


@pytest.mark.parametrize("verb", ["evaluate", "plan"])
def test_markup_stays_text(report, verb):
    markup = "</script><!--<img src=x onerror=console.log(1)>$data"
    blocker = pod(markup, on=markup, owner=None, annotations={CA + "safe-to-evict": markup})
    page = report([node(markup, group=markup), node("spare", group=None), blocker], verb)
    for part in ("#map h3", ".tile b", "#detail", "#fixes", "#text"):
        expect(page.locator(part).first).to_contain_text(markup)
    assert page.locator("img").count() == 0


def test_it_stays_usable_at_5000_nodes(visit, tmp_path):
    content, out = evaluate_page(CLUSTER, now=NOW), io.StringIO()
    content.nodes = [
        content.nodes[index % 4].model_copy(update={"name": f"node-{index}", "group": f"pool-{index % 7}"})
        for index in range(5000)
    ]
    write_html(content, out)
    (path := tmp_path / "large.html").write_text(out.getvalue(), "utf-8")
    page = visit(path)
    expect(page.locator(".dense .tile")).to_have_count(5000)
    expect(page.locator(".tile[tabindex='0']")).to_have_count(1)
    page.get_by_role("searchbox").fill("node-4998")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_contain_text("1 of 5,000 nodes")
    expect(page.locator("#detail")).to_contain_text("NotEnoughPdb")
