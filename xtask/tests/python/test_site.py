"""The pages of `site`, in headless Chromium."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[3]
HOSTILE = "</script><img src=x onerror=alert(1)>'&amp;" + "w" * 90
PAGES = ["index", "operators", "operators-*", "runtimes", "datasets", "benchmarks", "source/1-*"]
# The least ratio of any text's luminance to that of what lies behind it, by WCAG's formula.
CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (element) => getComputedStyle(element).backgroundColor.startsWith("rgba")
    ? behind(element.parentElement) : getComputedStyle(element).backgroundColor;
  return Math.min(...[...document.body.querySelectorAll("*")].filter((one) => one.textContent).map((one) => {
    const ratio = light(getComputedStyle(one).color) / light(behind(one));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("a b#")
    for folder in ("ops", "datasets"):
        shutil.copytree(ROOT / folder, root / folder)
    (root / "ops/Cargo.toml").write_text("[package]\nname = 'example'\nversion = '0.1.0'\n")
    text = json.dumps(HOSTILE)
    (root / "opsheet.toml").write_text(f"[site]\ntitle = {text}\ncompare = 'other.toml'\ncopy_source = true")
    (root / "other.toml").write_text(
        f"title = {text}\ndescription = {text}\n[[operator]]\nname = 'Conv'\n[[operator]]\n"
        + "".join(
            f"{key} = {text}\n" for key in ("name", "domain", "section", "notes", "limitations", "features")
        )
    )
    with open(root / "datasets/datasets.toml", "a") as registry:
        registry.write(f"\n[[dataset]]\nname = {text}\nhf = 'a/b'\ntags = {text}\nsubsets = {text}\n")
    for name, value in (("a", 100), ("b", 110)):
        (root / "bench/results" / name).mkdir(parents=True)
        lines = [
            {"metric": f"{HOSTILE}//bytes", "value": value, "unit": "B"},
            {"metric": "build//maxrss", "value": 2048, "unit": "B"},
            {"metric": "build//task-clock", "value": 2, "unit": "s"},
        ]
        (root / "bench/results" / name / "1.jsonl").write_text(
            "".join(json.dumps(line) + "\n" for line in lines)
        )
        run = {"version": 1, "id": name, "time": name, "commit": name, "subject": HOSTILE, "dirty": False}
        with open(root / "bench/results/index.jsonl", "a") as index:
            index.write(json.dumps(run | {"machine": {}, "benchmarks": {}}) + "\n")
    subprocess.run([ROOT / "target/debug/opsheet", "site"], cwd=root, check=True)
    model = ROOT / "xtask/crates/models/tests/corpus/onnx/custom_domain.onnx"
    command = [ROOT / "target/debug/opsheet", "inspect", model, "--against", "other.toml", "--format", "html"]
    (root / "target/site/verdict.html").write_bytes(
        subprocess.run(command, cwd=root, capture_output=True, check=False).stdout
    )
    return root / "target/site"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def visit(site, browser):
    """Opens a page, which may then raise no error and ask for nothing but the site's files."""
    faults, pages = [], []

    def opened(name, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url.startswith(site.as_uri()) or faults.append(request))
        page.goto(next(site.glob(f"{name}.html")).as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_legible_in_both_schemes_and_fits_a_phone(visit, name):
    backgrounds = set()
    for scheme, width in (("light", 1200), ("dark", 360)):
        page = visit(name, color_scheme=scheme, viewport={"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CONTRAST) >= 4.5
        assert page.locator("img").count() == 0
        expect(page.locator("nav a").first).to_have_text(HOSTILE)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_keyboard_leads_from_a_search_to_a_line_of_source(visit):
    page = visit("operators")
    page.keyboard.press("/")
    page.keyboard.type("maxpool")
    expect(page.locator("tbody tr:visible")).to_have_count(1)
    expect(page.locator("output")).to_have_text(re.compile(r"1 of \d+ operators"))
    message = page.locator("tbody tr:visible bdi").first.inner_text()
    for _ in range(8):
        if page.locator("a.place:focus").count() == 0:
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("li:target")).to_be_in_viewport()
    around = page.locator("li:target, li:target + li, li:target + li + li").all_inner_texts()
    assert message.split(" (")[0] in "".join(around).replace("`", "")


def test_filters_combine_and_the_address_keeps_them(visit):
    page = visit("operators")
    limited = page.locator("tbody .badge.warn").count()
    page.get_by_label("Status").select_option("limited")
    page.reload()
    expect(page.locator("tbody tr:visible")).to_have_count(limited)
    assert 0 < limited < page.locator("tbody tr").count()
    page.get_by_label("Search").fill("no such operator")
    expect(page.locator("table:visible")).to_have_count(0)


def test_a_cell_of_the_comparison_leads_to_the_operators_row(visit):
    page = visit("runtimes")
    page.get_by_label("Runtimes").select_option("in all")
    expect(page.locator("tbody th:visible")).to_have_text(["Conv"])
    page.get_by_label("Runtimes").select_option("")
    row = page.locator("tr", has_text="onerror")
    row.locator("td > details > summary").click()
    expect(row.locator("bdi")).to_be_visible()
    row.get_by_role("link").first.click()
    expect(page.locator("tr:target bdi")).to_have_text(HOSTILE)


def test_a_histogram_holds_every_row(visit):
    page = visit("datasets")
    cards = page.locator("article", has=page.locator(".histogram")).all()
    assert cards
    for card in cards:
        rows = card.locator(".histogram tbody td.number").all_inner_texts()
        assert sum(map(int, rows)) == int(card.locator("dd").first.inner_text())
    page.get_by_label("Tag").select_option(HOSTILE)
    expect(page.locator("article:visible h3")).to_have_text([HOSTILE])


def test_the_tables_need_no_script(visit):
    assert "MaxPool" in visit("operators", java_script_enabled=False).inner_text("main")


@pytest.mark.parametrize("search", ["MaxPool Relu", "maxpool, relu"])
def test_a_search_takes_several_names(visit, search):
    page = visit("operators")
    page.get_by_label("Search").fill(search)
    names = page.locator("tbody th:visible .name").all_inner_texts()
    assert {"MaxPool", "Relu"} <= set(names)
    assert "Conv" not in names


def test_an_operator_that_is_missing_comes_first_in_a_search(visit):
    page = visit("operators")
    page.get_by_label("Search").fill("GRU, Conv")
    expect(page.locator(".missing .name:visible", has_text="GRU")).to_be_in_viewport()
    assert (
        page.locator(".missing:visible").first.bounding_box()["y"]
        < page.locator("table:visible").first.bounding_box()["y"]
    )

    page.get_by_label("Search").fill("no such operator")
    expect(page.locator("main")).to_have_text(
        "Nothing on this page matches the search and the filters.", use_inner_text=True
    )


def test_back_restores_the_search(visit):
    page = visit("operators")
    page.get_by_label("Search").fill("maxpool")
    page.locator("tbody tr:visible a.place:visible").first.click()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("maxpool")
    expect(page.locator("tbody tr:visible")).to_have_count(1)


@pytest.mark.parametrize("width", [660, 780, 900])
def test_the_toolbar_covers_neither_the_column_heads_nor_the_focus(visit, width):
    page = visit("runtimes", viewport={"width": width, "height": 500})
    summaries = page.locator("td > details > summary")

    def bottom(locator):
        box = locator.bounding_box()
        return box["y"] + box["height"]

    page.locator("tbody tr").nth(60).scroll_into_view_if_needed()
    assert page.locator("thead").first.bounding_box()["y"] >= bottom(page.locator(".toolbar")) - 1
    summaries.first.focus()
    assert summaries.first.bounding_box()["y"] >= bottom(page.locator("thead").first) - 1
    assert page.evaluate(
        "[...document.querySelectorAll('.badge')].every((one) => one.getClientRects().length < 2)"
    )


def test_a_limitation_unfolds_to_its_condition(visit):
    page = visit("operators")
    condition = page.locator("tr", has_text="MaxPool").locator(".condition", has_text="ceil_mode").first
    condition.locator("summary").click()
    expect(condition.locator("li")).to_have_text(re.compile("ceil_mode is"))


@pytest.mark.parametrize("name", ["index", "operators", "runtimes"])
def test_a_page_names_the_version(visit, name):
    expect(visit(name).locator(".release").first).to_contain_text("0.1.0")


@pytest.mark.parametrize(("word", "metric"), [("cpu", "build//task-clock"), ("memory", "build//maxrss")])
def test_the_benchmarks_are_filtered_by_the_words_of_the_page(visit, word, metric):
    page = visit("benchmarks")
    page.keyboard.press("/")
    page.keyboard.type(word)
    expect(page.locator("#metrics button.name")).to_have_text([metric])
    expect(page.locator("#changes")).to_contain_text("No change matches the filter")


def test_a_chart_outlasts_a_reload_and_tells_the_value_of_a_point(visit):
    page = visit("benchmarks", has_touch=True, viewport={"width": 360, "height": 700})
    page.locator("#metrics").get_by_role("button", name="build//maxrss").tap()
    page.reload()
    expect(page.locator("#chart h3")).to_have_text("build//maxrss")
    page.locator("#chart circle").first.tap()
    expect(page.locator("#chart output")).to_contain_text("2.00 KiB")
    expect(page.get_by_role("columnheader", name="Since first")).to_be_visible()


def test_a_phone_shows_every_page_in_the_navigation(visit):
    for link in visit("runtimes", viewport={"width": 360, "height": 700}).locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)


def test_a_verdict_is_a_page_of_its_own(visit):
    page = visit("verdict", viewport={"width": 360, "height": 700})
    expect(page.locator("h2 .badge")).to_have_text("refused")
    expect(page.locator("tbody tr").first).to_contain_text("the runtime lacks this operator")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
