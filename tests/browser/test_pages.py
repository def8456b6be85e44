"""The HTML pages in headless Chromium, on a desktop and on a phone. Run by `make test-html`."""

import json
import os
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

CONFORM = os.environ["CONFORM"]
SERVE = ["--adapter", "--", CONFORM, "serve"]
VERIFY = ["--", CONFORM, "check"]
FEW = ["--no-keep", "--only", "p64/header.*,p64/tensor.rank/*,p64/dequantize/q8_0/*"]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")

    def conform(*args, status=0, into=None):
        done = subprocess.run([CONFORM, *args], cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        if into:
            (folder / into).write_text(done.stdout)
        return done

    conform("run", "--json", *FEW, *SERVE, into="sound.json")
    conform("run", "--json", *FEW, *VERIFY, into="reader.json")
    conform("run", "--json", "--html", "lax.html", *FEW, "--", "true", status=1, into="lax.json")
    conform("report", "sound.json", "sound.json", "reader.json", "--html", "three.html")
    conform("run", "--html", "required.html", "--require", "p64.dtype.q8_0", *FEW, *VERIFY, status=1)
    conform("run", "--html", "compared.html", "--compare", "sound.json", *FEW, *VERIFY, status=1)
    conform("coverage", "--html", "coverage.html")

    conform("export", "--only", "cmf/forward/plain", "suite")
    (model,) = folder.glob("suite/cases/*/model.cmf")
    tensor = json.loads(conform("show", "--json", model).stdout)["tensors"][3]
    damaged = bytearray(model.read_bytes())
    damaged[tensor["offset"] + 5] ^= 0x10
    (folder / "damaged.cmf").write_bytes(damaged)
    conform("check", "damaged.cmf", status=1, into="check.txt")
    conform("show", "--html", "damaged.html", "damaged.cmf", status=1)
    conform("show", "--quick", "--html", "quick.html", "damaged.cmf")
    return folder


@pytest.fixture(scope="session")
def browser():
    options = webdriver.ChromeOptions()
    for flag in (
        "headless no-sandbox disable-gpu no-first-run disable-background-networking "
        "disable-component-update disable-sync disable-quic"
    ).split():
        options.add_argument("--" + flag)
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    yield driver
    driver.quit()


class Page:
    def __init__(self, driver, folder, width):
        self.driver, self.folder, self.width = driver, folder, width
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, name, fragment=""):
        self.driver.get("about:blank")
        self.driver.get((self.folder / f"{name}.html").as_uri() + fragment)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def rows(self):
        return self.each("[data-is]:not([hidden])", "e.querySelector('code').textContent")

    def search(self, words):
        box = self.one("#search")
        box.send_keys("\ue009a\ue000\ue003", words)  # Ctrl-A, Backspace
        return self.rows()

    def choose(self, list_id, label):
        Select(self.one(list_id)).select_by_visible_text(label)
        return self.rows()

    def wait_for(self, list_id, value):
        WebDriverWait(self.driver, 10).until(lambda _: self.one(list_id).get_property("value") == value)


@pytest.fixture(params=[1280, 390])
def page(request, browser, folder):
    return Page(browser, folder, request.param)


def cases(folder, report, *outcomes):
    listed = json.loads((folder / f"{report}.json").read_text())["cases"]
    return sorted(case["id"] for case in listed if not outcomes or case["outcome"] in outcomes)


def test_each_page_fits_has_its_own_title_and_fetches_nothing(page):
    titles = set()
    for name in ("lax", "three", "required", "coverage", "damaged"):
        page.open(name)
        page.each("details", "e.open = true")
        edges = page.each("td, th, dd, .marks > *", "e.getBoundingClientRect().right")
        assert max(edges) <= page.width, name
        assert page.each("html", "e.scrollWidth")[0] <= page.width, name
        assert page.driver.execute_script("return performance.getEntriesByType('resource')") == []
        titles.add(page.driver.title)
    assert len(titles) == 5


def test_problems_come_first_and_a_search_looks_at_every_case(page, folder):
    page.open("lax")
    assert sorted(page.rows()) == cases(folder, "lax", "fail") != []
    passing = cases(folder, "lax", "pass")[0]
    assert passing in page.search(passing)
    assert page.search("zzz") == []
    assert page.one("#nothing").text == "No case fits these filters."
    page.search("")
    assert sorted(page.choose("#show", "All cases")) == cases(folder, "lax")


def test_an_empty_result_offers_what_a_chosen_list_hides(page, folder):
    page.open("lax")
    passing = cases(folder, "lax", "pass")[0]
    page.search(passing)
    assert page.choose("#show", "crash") == []
    page.one("#elsewhere").click()
    page.wait_for("#show", "")
    assert passing in page.rows()


def test_back_and_reloading_keep_filters_and_rows_together(page):
    page.open("lax")
    before = page.search("rank")
    page.one("#profiles a").click()
    page.wait_for("#profile", "p64.container")
    assert len(page.rows()) > len(before) > 0
    page.driver.back()
    page.wait_for("#search", "rank")
    assert page.rows() == before
    passing = page.choose("#show", "pass")
    page.driver.get("about:blank")
    page.driver.back()
    page.wait_for("#show", "pass")
    assert page.rows() == passing != before


def test_a_link_opens_a_clause_with_its_changed_bytes(page):
    page.open("lax", "#p64.header.magic")
    assert page.one("[id='p64.header.magic'] .bytes ins").is_displayed()


def test_runs_show_the_profiles_and_cases_in_which_they_differ(page, folder):
    page.open("three")
    row = page.driver.find_element(By.XPATH, "//tr[th/a='p64.dtype.q8_0']")
    assert "not met" in row.text
    lacking = set(cases(folder, "reader", "unsupported")) & set(cases(folder, "sound", "pass"))
    assert set(page.choose("#show", "Where they differ")) >= lacking != set()


def test_a_failed_requirement_and_lost_passes_are_named(page, folder):
    lacking = sorted(set(cases(folder, "reader", "unsupported")) & set(cases(folder, "sound", "pass")))
    page.open("required")
    assert page.one(".reason").text.startswith("p64.dtype.q8_0, which is required,")
    assert set(lacking) >= set(page.rows()) != set()
    assert "its profile is required" in page.one(".case:not([hidden])").get_property("textContent")
    page.open("compared")
    assert sorted(page.rows()) == lacking
    assert f"{lacking[0]}: pass, now unsupported" in page.one("#changes").get_property("textContent")
    page.one("#words summary").click()
    assert all(word in page.one("#words").text for word in ("unscored", "twin", "met 12/12"))


def test_coverage_is_searched_by_pattern_word_and_section(page):
    page.open("coverage")
    assert page.search("p64.blob.*") and all(name.startswith("p64.blob.") for name in page.rows())
    assert "p64.blob.aligned" in page.search("blob alignment")
    assert "p64.blob.floor" not in page.rows()
    tenth, first = set(page.search("§10")), set(page.search("§1"))
    assert first and tenth - first
    assert page.search("zzz") == [] and page.one("#nothing").is_displayed()


def test_coverage_gives_an_id_a_line_and_has_no_empty_column(page):
    page.open("coverage", "#p64.tensor.rank")
    lines = page.each("[open] dd > code", "e.offsetHeight / parseFloat(getComputedStyle(e).lineHeight)")
    assert lines and max(lines) < 2.5
    assert "-" not in page.each(".marks > *", "e.textContent")


def test_a_map_gives_the_diagnosis_or_says_that_it_did_not_look(page, folder):
    said = dict(line.split(None, 1) for line in (folder / "check.txt").read_text().splitlines())
    page.open("damaged")
    assert said["cause"] in page.one(".card").text and said["next"] in page.one(".card").text
    assert page.one("tbody .pill").find_element(By.XPATH, "..").text.split()[-1] in said["next"]
    page.open("quick")
    assert "data not checked" in page.one(".card").text
