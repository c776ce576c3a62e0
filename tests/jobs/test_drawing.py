"""The page for drawing boxes, in a real browser."""

import http.client
import json
from concurrent.futures import Future
from threading import Thread
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait

from ultracker.jobs.drawing import ask_for_boxes

ANSWER = json.dumps([{"box": [1, 2, 30, 40], "label": ""}])


@pytest.fixture
def page():
    """The address of a page for a frame larger than the window, and its future answer."""
    address, answer = Future(), Future()
    frame = np.full((1080, 1920, 3), 90, np.uint8)
    Thread(
        target=lambda: answer.set_result(ask_for_boxes(frame, address.set_result)), daemon=True
    ).start()
    return address.result(30), answer


def drag(browser, *corners):
    """From one point of the frame to another."""
    script = "return document.getElementById('frame').getBoundingClientRect()"
    shown, actions = browser.execute_script(script), ActionBuilder(browser, duration=0)
    first, last = np.array(corners) * shown["width"] / 1920 + (shown["x"], shown["y"])
    mouse = actions.pointer_action.move_to_location(*first.round()).pointer_down()
    mouse.move_to_location(*last.round()).pointer_up()
    actions.perform()


def test_boxes_are_drawn_labelled_and_removed(page, browser):
    address, answer = page
    browser.get(address)
    WebDriverWait(browser, 30).until(
        lambda _: browser.find_elements("css selector", "[data-ready]")
    )
    assert not browser.find_element("id", "track").is_enabled()
    drag(browser, (10, 10), (300, 300))
    drag(browser, (100, 200), (400, 300))
    browser.switch_to.active_element.send_keys("<b>ball</b>")
    drag(browser, (500, 500), (500, 500))  # a stray click
    drag(browser, (2000, 1000), (1500, 700))  # up and left, from outside the frame: no box
    drag(browser, (1500, 1000), (2000, 700))  # to outside the frame: up to its edge
    browser.find_element("css selector", "li button").click()
    assert browser.find_element("class name", "box").text == "0 <b>ball</b>"
    browser.find_element("id", "track").click()
    boxes, labels = answer.result(30)
    np.testing.assert_allclose(boxes, [(100, 200, 300, 100), (1500, 700, 420, 300)], atol=2)
    assert labels == ["<b>ball</b>", ""]
    WebDriverWait(browser, 30).until(
        lambda _: "Tracking" in browser.find_element("id", "message").text
    )


def test_only_the_whole_address_opens_the_page(page):
    def status(method, path, body=None):
        connection = http.client.HTTPConnection(url.hostname, url.port)
        connection.request(method, path, body, {"Host": "localhost:9"})  # as if forwarded
        with connection.getresponse() as response:
            return response.status

    url, answer = urlsplit(page[0]), page[1]
    ours = psutil.Process().net_connections()
    assert {each.laddr.ip for each in ours if each.laddr.port == url.port} == {"127.0.0.1"}
    for root in ("/", url.path[:-2] + "/", url.path.swapcase()):
        assert status("GET", root) == status("GET", root + "frame.jpg") == 404
        assert status("POST", root + "boxes", ANSWER) == 404
    for nonsense in ("", "[]", "[1]", ANSWER.replace("30", "0"), ANSWER.replace('""', "1")):
        assert status("POST", url.path + "boxes", nonsense) == 400
    assert not answer.done()
    assert (
        status("GET", url.path + "frame.jpg") == status("POST", url.path + "boxes", ANSWER) == 200
    )
    assert answer.result(30).boxes == [(1, 2, 30, 40)]
