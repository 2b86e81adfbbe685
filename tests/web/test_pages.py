import os
import shutil
from urllib.parse import urlsplit

import httpx
from playwright.sync_api import expect

from monitor.alerts.records import Finding, Kind
from tests.serving import TOKEN, UNMASK, serve_command

MARKUP = '<img src=x onerror="document.title=1">'
# Headless Chromium shows no notification and plays no sound, so the page's attempts are recorded.
LISTEN = """
window.notified = [];
window.Notification = class { static permission = "granted"; constructor(title, { body }) { notified.push(body); } };
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { window.rang = true; start.call(this, at); };
"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_newcomer_is_verified_and_a_false_claim_alerts_on_the_dashboard(browser, media):
    with serve_command(UNMASK_ADMIN_TOKEN=TOKEN) as (service, url, _):
        assert os.spawnv(os.P_WAIT, UNMASK, [UNMASK, "enroll", MARKUP, media / "admiral.png"]) == 0
        dashboard, webcam = browser.new_page(), browser.new_page()
        dashboard.goto(url)
        for token, outcome in (("wrong", "That token is not valid."), (TOKEN, "No alert is waiting.")):
            dashboard.get_by_label("Access token").fill(token)
            dashboard.get_by_role("button", name="Sign in").click()
            expect(dashboard.get_by_text(outcome)).to_be_visible()

        webcam.goto(f"{url}/webcam.html#token={TOKEN}")
        webcam.get_by_label("Enrol your face").fill("Newcomer")
        webcam.get_by_role("button", name="Enrol").click()
        expect(webcam.get_by_text("Newcomer is enrolled.")).to_be_visible()
        webcam.get_by_role("button", name="Join").click()
        expect(webcam.locator("#result")).to_contain_text("Verified")
        expect(dashboard.locator("#participants")).to_contain_text("Verified")
        assert (
            dashboard.locator("#participants img").evaluate("image => image.decode().then(() => image.naturalWidth)")
            > 0
        )
        assert TOKEN not in webcam.url

        webcam.get_by_role("button", name="Leave").click()
        webcam.get_by_label("Claims to be").select_option(MARKUP)
        webcam.get_by_role("button", name="Join").click()
        for _ in ("pushed", "stored"):
            expect(dashboard.locator("#alerts article")).to_have_count(1)
            expect(dashboard.locator("#alerts")).to_contain_text("Impostor")
            expect(dashboard.locator("#alerts")).to_contain_text(f"Claims to be {MARKUP}")
            dashboard.reload()

        webcam.get_by_role("button", name="Leave").click()
        webcam.get_by_label("Claims to be").select_option("Newcomer")
        webcam.get_by_role("button", name="Join").click()
        expect(dashboard.locator("#participants article")).to_have_count(1)
        expect(dashboard.locator("#participants article")).to_contain_text("Open alert")
        expect(dashboard.locator(".totals")).to_contain_text("1Alerting")
        service.kill()
        expect(dashboard.locator("#connection")).to_contain_text("Disconnected")
        expect(dashboard.locator("#participants article")).to_have_count(0)


def test_analyst_checks_a_guest_by_link_and_works_the_incident_by_keyboard(browser, media, tmp_path):
    for source, name in (
        ("astronaut.png", "Ada/front.png"),
        ("admiral.png", "Grace.png"),
        ("astronaut.mkv", "Bad.jpg"),
    ):
        (tmp_path / "staff" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(media / source, tmp_path / "staff" / name)
    with serve_command(UNMASK_ADMIN_TOKEN=TOKEN) as (_, url, _):
        dashboard = browser.new_page()
        dashboard.add_init_script(LISTEN)
        dashboard.goto(f"{url}/#token={TOKEN}")
        dashboard.get_by_role("link", name="People").click()
        press(dashboard, "Import a folder")
        dashboard.get_by_label("Folder", exact=True).set_input_files(tmp_path / "staff")
        press(dashboard, "Import")
        expect(dashboard.get_by_role("dialog")).to_contain_text("2 of 3 names saved.Bad: Left out.")
        dashboard.keyboard.press("Escape")
        expect(dashboard.get_by_alt_text("A reference of Ada")).to_have_js_property("naturalWidth", 224)

        dashboard.get_by_role("link", name="Live").click()
        press(dashboard, "Check a participant")
        dashboard.get_by_label("Call", exact=True).fill("Board")
        dashboard.get_by_label("Participant", exact=True).fill("Guest")
        dashboard.get_by_label("Claims to be").select_option("Ada")
        press(dashboard, "Make the link")
        guest = browser.new_page()
        guest.goto(dashboard.get_by_role("textbox", name="The participant's link").input_value())
        dashboard.keyboard.press("Escape")
        expect(guest.get_by_text("No video is stored")).to_be_visible()
        press(guest, "Agree and turn the camera on")
        expect(dashboard.locator("#participants")).to_contain_text("Verified")
        expect(guest.locator("body")).not_to_contain_text("Verified")

        dashboard.get_by_role("button", name="Change claim").focus()
        dashboard.wait_for_timeout(1000)  # the card is updated twice meanwhile
        dashboard.keyboard.press("Enter")
        dashboard.get_by_label("Claims to be").select_option("Grace")
        press(dashboard, "Save")
        dashboard.get_by_role("link", name="Open the incident").press("Enter")
        expect(dashboard.get_by_alt_text("Reference: Grace")).to_be_visible()
        expect(dashboard.get_by_role("row", name="Not the claimed person")).to_contain_text("Fired")
        assert dashboard.evaluate("[notified, rang]") == [["Guest in Board"], True]
        for name, deed in (("Acknowledge", "acknowledged"), ("Take it", "to admin"), ("Confirm fraud", "confirmed")):
            dashboard.get_by_role("button", name=name).press("Enter")
            expect(dashboard.locator(".activity")).to_contain_text(deed)
        dashboard.get_by_label("Comment").fill(MARKUP)
        dashboard.get_by_role("button", name="Add comment").press("Enter")
        expect(dashboard.locator(".activity")).to_contain_text(MARKUP)
        with dashboard.expect_download() as report:
            press(dashboard, "Export report")
        assert "Incident 1: Impostor" in report.value.path().read_text()

        dashboard.get_by_role("link", name="Recordings").click()
        press(dashboard, "Upload a recording")
        dashboard.get_by_label("Recording", exact=True).set_input_files(media / "swap.mkv")
        dashboard.get_by_label("Claims to be").select_option("Ada")
        press(dashboard, "Upload")
        dashboard.get_by_role("link", name="Open the review").click()
        expect(dashboard.get_by_role("row", name="Face 1")).to_contain_text("Face swap")

        dashboard.get_by_role("link", name="Access").click()
        dashboard.get_by_role("row", name="Guest").get_by_role("button").click()
        press(dashboard, "Revoke")
        expect(guest.get_by_text("The connection has ended")).to_be_visible()


def test_dashboard_misses_no_alert_across_an_outage_and_a_viewer_pages_on_a_phone(browser, store):
    page = browser.new_page()
    page.add_init_script(LISTEN)
    page.set_viewport_size({"width": 375, "height": 700})
    store.alerts.save(Finding("call", "earlier", None, Kind.SWAP, ""))
    with serve_command(UNMASK_ADMIN_TOKEN=TOKEN) as (_, url, _):
        admin = {"Authorization": f"Bearer {TOKEN}"}
        viewer = httpx.post(f"{url}/api/tokens", json={"name": "v", "role": "viewer"}, headers=admin, trust_env=False)
        page.goto(f"{url}/#token={viewer.json()['token']}")
        expect(page.locator("#alerts article")).to_have_count(1)
        expect(page.locator("#connection")).to_have_text("Connected")
        page.wait_for_load_state("networkidle")
    expect(page.locator("#banner")).to_contain_text("Disconnected")
    for number in range(230):
        store.alerts.save(Finding("call", f"missed {number} {'x' * 80}", None, Kind.LOOP, ""))
    with serve_command("--port", str(urlsplit(url).port)):
        expect(page.locator("#alerts article").first).to_contain_text("missed 229")
        for _ in range(100):
            if len(notified := page.evaluate("notified")) < 230:
                page.wait_for_timeout(100)
        assert len(set(notified)) == 230 and "earlier in call" not in notified
        expect(page.locator(".totals")).to_contain_text("231Alerts waiting")
        expect(page.locator("#alerts article").first).to_be_in_viewport()
        page.get_by_role("link", name="See all 231").click()
        press(page, "Next")
        expect(page.locator("tbody tr").first).to_contain_text("missed 179")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_label("Search").fill("EARLIER")
        page.get_by_role("link", name="earlier").click()
        expect(page.get_by_role("heading", name="Decision")).to_be_visible()
        expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)
        press(page, "Menu")
        expect(page.get_by_role("navigation").get_by_role("group")).to_have_count(3)
        page.goto(f"{url}/#/audit")
        expect(page.get_by_text("This page is for the admin role.")).to_be_visible()
