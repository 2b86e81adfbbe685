"""The ways in that begin in a browser."""

import base64
import json

import cv2
import httpx
from playwright.sync_api import expect

from tests.browsers import site
from tests.peers import free_ports, turn_server
from tests.serving import TOKEN, serve_command
from tests.web.test_pages import press

MEETING = """<title>The meeting</title><body style="margin: 0; background: #222; display: flex; flex-wrap: wrap">"""


def enrol(url, name, photo):
    files = {"photos": ("a.png", cv2.imencode(".png", photo[..., ::-1])[1].tobytes())}
    api(url, "POST", "/api/people", data={"name": name}, files=files)


def api(url, method, path, **options):
    reply = httpx.request(method, url + path, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, **options)
    return reply.raise_for_status().json()


def card(page, text):
    return page.locator("#participants article").filter(has_text=text)


def video_tag(file):
    source = base64.b64encode(file.read_bytes()).decode()
    return f'<video autoplay muted loop style="width: 50%" src="data:video/mp4;base64,{source}"></video>'


def test_shared_tab_gives_the_verdicts_of_replay_and_a_clicked_face_keeps_its_claim(browser, two_calls, cast):
    with serve_command(UNMASK_ADMIN_TOKEN=TOKEN) as (_, url, _):
        for name, photo in [*((call.name, call.photo) for call in two_calls), ("Absent", cast.admiral.photo)]:
            enrol(url, name, photo)
        meeting, page = browser.new_page(), browser.new_page()
        page.goto(f"{url}/meeting.html#token={TOKEN}")
        page.get_by_label("Call").fill("Board")
        meeting.set_content(MEETING + "".join(video_tag(call.live_clip) for call in two_calls))
        press(page, "Choose the tab or window")
        expect(card(page, "Recognised as Genuine")).to_contain_text("Verified")
        expect(card(page, "Recognised as Swapped")).to_contain_text("Face swap")

        genuine = card(page, "Recognised as Genuine").locator("h3").inner_text()
        page.locator(".mark").filter(has_text="Genuine").click()
        page.get_by_role("combobox").select_option("Absent")
        press(page, "Save")
        expect(card(page, "Claims to be Absent")).to_contain_text("Impostor")
        meeting.evaluate("document.body.style.flexDirection = 'row-reverse'")
        page.wait_for_function(
            "() => parseFloat(document.querySelector('.mark[aria-label*=Impostor]')?.style.left) > 50"
        )
        expect(card(page, "Claims to be Absent").locator("h3")).to_have_text(genuine)
        alerts = api(url, "GET", "/api/alerts")["items"]
        assert [(each["kind"], each["claims"]) for each in alerts] == [("impostor", "Absent"), ("swap", "Swapped")]
        press(page, "Stop sharing")
        expect(page.get_by_label("Call")).to_be_visible()


def test_example_call_is_checked_on_the_receiving_side_and_again_after_a_restart(browser, cast):
    flags = "--port", str(free_ports(1)[0])
    with serve_command(*flags, UNMASK_ADMIN_TOKEN=TOKEN) as (service, url, _):
        enrol(url, "Caller", cast.astronaut.photo)
        token = api(url, "POST", "/api/tokens", json={"name": "app", "role": "ingest"})["token"]
        for name, own in (("Desk", token), ("Caller", "")):
            page = browser.new_page()
            page.goto(f"{url}/example/")
            page.get_by_label("Your name").fill(name)
            page.get_by_label("Ingest token").fill(own)
            press(page, "Join the call")
            expect(page.get_by_label("Your name")).to_be_hidden()
        dashboard = browser.new_page()
        dashboard.goto(f"{url}/#token={TOKEN}")
        expect(card(dashboard, "Claims to be Caller")).to_contain_text("Verified")
        service.kill()
        expect(dashboard.locator("#connection")).to_contain_text("Disconnected")
    with serve_command(*flags, UNMASK_ADMIN_TOKEN=TOKEN):
        expect(card(dashboard, "Claims to be Caller")).to_contain_text("Verified")
        expect(dashboard.locator("#participants article")).to_have_count(1)


TAP = """async ([monitor, token, calls]) => {
  const { tap } = await import(`${monitor}/tap.js`);
  for (const [index, participant] of calls.entries()) {
    const video = document.querySelectorAll("video")[index];
    await video.play();
    const options = { token, call: "call", participant, configuration: { iceTransportPolicy: "relay" } };
    await tap(video.captureStream().getVideoTracks()[0], options);
  }
}"""


def test_another_site_sends_its_tracks_through_a_relay(browser, two_calls, tmp_path):
    with turn_server(tmp_path, "secret") as port:
        servers = json.dumps([{"url": f"turn:127.0.0.1:{port}", "secret": "secret"}])
        with (
            serve_command(UNMASK_ADMIN_TOKEN=TOKEN, UNMASK_ICE_SERVERS=servers) as (_, url, _),
            site(tmp_path) as other,
        ):
            for call in two_calls:
                enrol(url, call.name, call.photo)
            (tmp_path / "index.html").write_text(MEETING + "".join(video_tag(call.live_clip) for call in two_calls))
            page, dashboard = browser.new_page(), browser.new_page()
            dashboard.goto(f"{url}/#token={TOKEN}")
            page.goto(other)
            page.evaluate(TAP, [url, TOKEN, [call.name for call in two_calls]])
            expect(card(dashboard, "Claims to be Genuine")).to_contain_text("Verified")
            expect(card(dashboard, "Claims to be Swapped")).to_contain_text("Face swap")
