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
PAGES = ["index", "operators", "operators-2", "runtimes", "datasets", "benchmarks", "source/1-*"]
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
        line = {"metric": f"{HOSTILE}//bytes", "value": value, "unit": "B"}
        (root / "bench/results" / name / "1.jsonl").write_text(json.dumps(line) + "\n")
        run = {"version": 1, "id": name, "time": name, "commit": name, "subject": HOSTILE, "dirty": False}
        with open(root / "bench/results/index.jsonl", "a") as index:
            index.write(json.dumps(run | {"machine": {}, "benchmarks": {}}) + "\n")
    subprocess.run([ROOT / "target/debug/opsheet", "site"], cwd=root, check=True)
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
    page.locator("tr", has_text="onerror").get_by_role("link").click()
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
