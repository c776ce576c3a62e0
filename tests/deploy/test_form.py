"""A deployment's Custom run form, filled in and submitted in a real browser."""

import json
from contextlib import suppress
from urllib.parse import quote

import pytest
from pipeline_fixtures import wait_until
from prefect_views import cards_of
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.slow


class Form:
    def __init__(self, browser, address):
        self.browser = browser
        browser.implicitly_wait(60)
        browser.set_window_size(1300, 2600)
        browser.get(address)

    def find(self, parameter, path):
        field = f"//label[starts-with(., '{parameter} (')]/../../../fieldset"
        return self.browser.find_element("xpath", field + path)

    def open_tab(self, parameter, tab):
        self.find(parameter, f"//*[@role='tab'][.='{tab}']").click()

    def type(self, parameter, tab, text):
        self.open_tab(parameter, tab)
        self.find(parameter, "//textarea").send_keys(text)

    def choose(self, parameter, choice):
        """Returns all that were offered."""
        self.find(parameter, "//*[@aria-haspopup='listbox']").click()
        options = "//*[@data-state='open']//*[@role='option']"
        chosen = self.browser.find_element("xpath", f"{options}[.='{choice}']")
        offered = [
            each.get_property("textContent")
            for each in self.browser.find_elements("xpath", options)
        ]
        chosen.click()
        return offered

    def submit(self, api, store):
        """Returns the id of the run that was made for `store`."""

        def made():
            return [run.id for run in api.read_flow_runs() if run.parameters.get("store") == store]

        # A click can be lost while the page is still settling.
        for _ in range(3):
            self.browser.find_element("xpath", "//button[.='Submit']").click()
            with suppress(TimeoutException):
                return WebDriverWait(self.browser, 30, 1).until(lambda _: made())[0]
        pytest.fail("the form made no run")


@pytest.fixture
def address(served, api):
    deployment = api.read_deployment_by_name("ul-train/godfather").id
    return f"{served.url}/v2/deployments/deployment/{deployment}/run"


def completed(api, run):
    wait_until(lambda: api.read_flow_run(run).state.is_final(), "the run to end")
    found = api.read_flow_run(run)
    assert found.state.is_completed(), found.state.message
    return found


def test_a_run_is_named_chosen_and_set_and_then_shows_its_summary_first(
    browser, address, served, api, tiny_film, tmp_path
):
    given = {"movie": str(tiny_film), "store": str(tmp_path)}
    form = Form(browser, f"{address}?parameters={quote(json.dumps(given))}")
    name = browser.find_element("name", "name")
    name.send_keys(webdriver.Keys.CONTROL, "a")
    name.send_keys("first try")
    assert {"paper", "plus", "traca"} <= set(form.choose("recipe", "plus"))
    assert form.choose("effort", "smoke") == ["smoke", "standard", "full"]
    for parameter, stage in (("rerun", "decode"), ("until", "shots")):
        form.open_tab(parameter, "stage")
        assert {"decode", "mine", "evaluate"} <= set(form.choose(parameter, stage))
    form.type("set", "KEY=VALUE", "decode.size=96")

    run = completed(api, form.submit(api, str(tmp_path)))
    assert run.name == "first try"
    assert "96x" in next(card.data for card in cards_of(api, run.id) if card.key == "movie")
    browser.get(f"{served.url}/v2/runs/flow-run/{run.id}?tab=Artifacts")
    card = browser.find_element("xpath", "//a[contains(@href, '/artifacts/artifact/')]")
    assert "summary" in card.get_property("textContent")
    assert card.find_element("xpath", ".//*[starts-with(., 'Stopped after shots')]")


def test_settings_given_as_json_are_shown_and_submitted(browser, address, api, tiny_film, tmp_path):
    given = {"movie": str(tiny_film), "store": str(tmp_path), "until": "decode"}
    given["set"] = {"decode.size": 96}
    form = Form(browser, f"{address}?parameters={quote(json.dumps(given))}")
    assert json.loads(form.find("set", "//*[@role='textbox']").text) == given["set"]
    assert completed(api, form.submit(api, str(tmp_path))).parameters["set"] == given["set"]
