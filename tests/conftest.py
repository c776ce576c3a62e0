import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
# Exported graphs are kept between runs of the tests, but not among the user's own.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / "build" / "cache")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public films and labelled sequences, kept beside the checkout. Tests skip without them."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no shared data beside the checkout")
    return folder


@pytest.fixture
def browser():
    from selenium import webdriver

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic disable-component-update window-size=1300,900"
    for flag in (
        flags.split() + ["disable-background-networking"] + ["no-sandbox"] * (os.geteuid() == 0)
    ):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refusing_skips((yield))


def _refusing_skips(report):
    """In CI a test that cannot run has failed, unless all that it lacks is a GPU."""
    if (
        os.environ.get("ULTRACKER_NO_SKIPS")
        and report.skipped
        and "no GPU" not in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report
