"""The pages that send video, and the Streams page: what they say is true, and a slip destroys nothing."""

import re
import socket

import pytest
from playwright.sync_api import expect

from tests.browsers import firefox, network_interface
from tests.peers import free_ports
from tests.serving import TOKEN, serve_command
from tests.web.test_pages import press
from tests.web.test_sharing import api, card, enrol


@pytest.fixture(scope="module")
def url(cast, tmp_path_factory):
    own = {"DATA": str(tmp_path_factory.mktemp("data")), "ADMIN_TOKEN": TOKEN, "UNVERIFIED_AFTER_S": "6"}
    own |= {"IDENTITY_MODEL": "builtin", "MODELS": "small", "DEVICE": "cpu"}
    with serve_command(**{f"UNMASK_{name}": value for name, value in own.items()}) as (_, url, _):
        enrol(url, "Ana", cast.astronaut.photo)
        yield url


def link(url, call, participant, claims=None):
    return api(url, "POST", "/api/links", json={"call": call, "participant": participant, "claims": claims})["url"]


def test_join_page_follows_a_new_link_and_leaves_the_analyst_signed_in(browser, url):
    dashboard, page = browser.new_page(), browser.new_page()
    for each in (dashboard, page):
        each.goto(f"{url}/#token={TOKEN}")
        expect(each.get_by_role("heading", name="Live")).to_be_visible()
    for call, name, claims in (("Old call", "Bo", "-"), ("Q3/Q4 review", "Ana", "Ana")):
        page.goto(link(url, call, name, claims))
        expect(page.get_by_text(f"You are joining {call} as {name}.")).to_be_visible()
        press(page, "Agree and turn the camera on")
        expect(page.get_by_text("Your camera is being sent")).to_be_visible()
        expect(card(dashboard, call)).to_be_visible()
    expect(card(dashboard, "Old call")).to_have_count(0)
    page.goto(url)
    expect(page.get_by_role("heading", name="Live")).to_be_visible()


def test_video_that_does_not_get_through_is_told_to_the_participant_and_to_the_desk(browser, url):
    def swallow_media(route):
        reply = route.fetch()
        route.fulfill(
            response=reply, body=re.sub(r"\d+ typ host", f"{firewall.getsockname()[1]} typ host", reply.text())
        )

    with socket.socket(type=socket.SOCK_DGRAM) as firewall:
        firewall.bind(("127.0.0.1", 0))
        dashboard, page = browser.new_page(), browser.new_page()
        dashboard.goto(f"{url}/#token={TOKEN}")
        page.route("**/whip/Blocked/Ana?*", swallow_media)
        page.goto(link(url, "Blocked", "Ana", "Ana"))
        press(page, "Agree and turn the camera on")
        expect(page.get_by_text("Nothing has arrived yet")).to_be_visible()
        expect(dashboard.get_by_role("region", name="Alerts").locator("article", has_text="Blocked")).to_contain_text(
            "Not verified for 6 s. Waiting for video."
        )
        expect(page.get_by_text("The video does not get through")).to_be_visible()
        page.unroute_all(behavior="wait")
        expect(page.get_by_text("Your camera is being sent")).to_be_visible()


def test_pull_is_stopped_or_replaced_only_once_confirmed(browser, url):
    def pulled():
        return {each["participant"]: each["server"] for each in api(url, "GET", "/api/pulls")["items"]}

    old, new = (f"rtsp://127.0.0.1:{port}" for port in free_ports(2))
    for name in ("Room 1", "Room 2"):
        api(url, "POST", "/api/pulls", json={"url": old, "call": "Board", "participant": name})
    page = browser.new_page()
    page.goto(f"{url}/#token={TOKEN}")
    page.goto(f"{url}/#/pulls")
    expect(page.get_by_text("The server refused the connection")).to_have_count(2)
    expect(page.get_by_text("Pulling", exact=True)).to_have_count(0)

    page.get_by_role("button", name="Stop").first.dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("Stop pulling Room 2 in Board?")
    assert len(pulled()) == 2
    page.get_by_role("button", name="Stop pulling").dblclick()
    expect(page.get_by_role("button", name="Stop")).to_have_count(1)

    press(page, "Pull a stream")
    for label, text in (("URL", new), ("Call", "Board"), ("Participant", "Room 1")):
        page.get_by_role("dialog").get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Pull", exact=True).click()
    expect(page.get_by_role("dialog", name="Replace the pull?")).to_contain_text("being pulled already")
    assert pulled() == {"Room 1": old}
    press(page, "Replace it")
    expect(page.get_by_text(new)).to_be_visible()
    assert pulled() == {"Room 1": new}


def test_firefox_sends_from_each_page_to_a_service_on_loopback(url, tmp_path):
    def is_analysed(call):
        calls = api(url, "GET", "/api/calls", params={"call": call})["items"]
        return any(each["frames_analysed"] for own in calls for each in own["participants"])

    with network_interface(), firefox(tmp_path) as tab:
        tab.open(link(url, "Firefox", "Bo"))
        tab.press("Agree and turn the camera on")
        tab.wait_for_text("Your camera is being sent")
        tab.wait_for(lambda: is_analysed("Firefox"))

        tab.open(f"{url}/webcam.html#token={TOKEN}")
        tab.press("Join")
        tab.wait_for(lambda: is_analysed("Webcam"))

        tab.open(f"{url}/meeting.html")
        tab.wait_for_text("Share a meeting")
        tab.evaluate("document.querySelector('[name=call]').value = 'Q1/Q2 review'")
        tab.press("Choose the tab or window")
        tab.wait_for(lambda: is_analysed("Q1/Q2 review"))
