"""The fraud desk's work in a browser: no decision by a slip, and everything can be found."""

import csv
import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import httpx
from playwright.sync_api import expect

from monitor.alerts.records import Finding, Kind
from monitor.core.verdicts import Scores, Verdict
from monitor.store.history import Span
from monitor.store.tables import now
from tests.heads import talking
from tests.media import day_long
from tests.monitor.test_store_faults import without_folder
from tests.receiver import SECRET, receiving
from tests.serving import TOKEN, serve_command
from tests.web.test_pages import press

_HIDDEN_BY_HEADER = """() => document.activeElement.getBoundingClientRect().top
  < document.querySelector("header").getBoundingClientRect().bottom"""


@contextmanager
def desk(browser, **environment):
    """Yields an admin's page, on Tokyo's time, and a client of the API."""
    with (
        serve_command(UNMASK_ADMIN_TOKEN=TOKEN, **environment) as (_, url, _),
        httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=30) as api,
    ):
        page = browser.new_page()
        browser.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
        page.goto(f"{url}/#token={TOKEN}")
        yield page, api


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def saved(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path()


def rows_of(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


def slow_double_click(page, name, until):
    """The second click comes when the page has changed, as a person's may."""
    control = page.get_by_role("button", name=name, exact=True).last
    place = control.bounding_box()
    control.click()
    expect(until).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    return place


def test_no_decision_is_made_by_a_slip_or_over_a_colleagues_and_the_report_agrees(browser, store, findings):
    store.alerts.save(findings())
    store.history.save([Span("call", "Treasurer", None, Verdict.CLEAR, "", Scores(), now(), now(), "")])
    with desk(browser) as (page, api):
        colleague = api.post("/api/tokens", json={"name": "Second analyst", "role": "analyst"}).json()["token"]
        page.get_by_role("link", name="caller").click()
        activity = page.locator(".activity")
        place = slow_double_click(page, "Acknowledge", until=activity.get_by_text("marked it acknowledged"))
        assert page.get_by_role("button", name="Acknowledge").bounding_box() == place
        slow_double_click(page, "Legal hold", until=activity.get_by_text("placed a legal hold"))
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.get_by_label("Assignee").get_by_role("option")).to_have_text(["Nobody", "admin", "Second analyst"])

        press(page, "False alert")
        api.patch("/api/alerts/1", json={"status": "confirmed"}, headers={"Authorization": f"Bearer {colleague}"})
        press(page, "False alert")
        expect(page.get_by_role("dialog")).to_contain_text("Meanwhile, Second analyst marked it confirmed.")
        press(page, "Cancel")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(activity).to_contain_text("marked it confirmed")
        page.get_by_role("button", name="False alert").press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("This reverses a decision: Second analyst")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert [each["text"] for each in api.get("/api/alerts/1").json()["notes"]] == ["acknowledged", "", "confirmed"]

        with ZipFile(saved(page, "Signed export")) as archive:
            report = archive.read("report.html").decode()
        panels = [page.locator(".panel", has=page.get_by_role("heading", name=each)) for each in ("Checks", "Others")]
        shown = [
            *panels[0].locator("th, td").all_inner_texts(),
            *panels[1].locator(".badge").all_text_contents(),
            *page.locator(".keys b, .state .chip").all_inner_texts(),
        ]
        assert len(shown) > 15 and [each for each in shown if each.lstrip("▲○ ") not in report] == []
        assert "Treasurer" in report and "UTC+09:00" in report
        press(page, "Add to the watchlist")
        page.get_by_label("Name", exact=True).fill("Suspect")
        press(page, "Add")
        expect(page.get_by_text("Suspect is saved.")).to_be_visible()
        assert [each["name"] for each in api.get("/api/watchlist").json()["items"]] == ["Suspect"]
        go(page, "Alerts")
        (row,) = rows_of(saved(page, "Export CSV"))
        for column in ("Alert", "Status"):
            expect(page.locator(f"td[data-label={column}]")).to_contain_text(row[column])
        assert (row["Legal hold"], row["Raised"][-6:]) == ("Yes", "+09:00")

        page.goto(f"{api.base_url}/#token={colleague}")
        expect(page.locator("header")).to_contain_text("Second analyst, analyst")
        page.goto(api.post("/api/links", json={"call": "Board", "participant": "Guest"}).json()["url"])
        expect(page.get_by_text("You are joining")).to_be_visible()
        page.goto(f"{api.base_url}/")
        expect(page.locator("header")).to_contain_text("Second analyst, analyst")


def test_alerts_history_and_audit_log_are_found_and_back_returns_to_the_place(browser, store):
    noon = datetime(2026, 7, 1, 3, tzinfo=UTC)
    for number in range(1, 111):
        store.alerts.save(Finding("call", f"guest {number}", None, Kind.SWAP if number == 1 else Kind.UNVERIFIED, ""))
    starts = [noon + timedelta(minutes=5 * count) for count in range(3)]
    ends = [*starts[1:], now()]
    store.history.save(
        [
            Span("call", "guest 1", None, Verdict.SWAP, "", Scores(), *each, "")
            for each in zip(starts, ends, strict=True)
        ]
    )
    with desk(browser) as (page, api):
        expect(page.get_by_text("The newest 30 of 110 are shown")).to_be_visible()
        expect(page.locator("#alerts article").first).to_contain_text("Face swap")
        go(page, "Alerts")
        press(page, "Next")
        last = page.get_by_role("link", name="guest 11", exact=True)
        expect(page.get_by_text("51 to 100 of 110")).to_be_visible()
        last.click()
        expect(page.get_by_text("Incident #11 ")).to_be_visible()
        page.go_back()
        expect(last).to_be_focused()
        expect(last).to_be_in_viewport()
        for _ in range(25):
            page.keyboard.press("Shift+Tab")
            assert not page.evaluate(_HIDDEN_BY_HEADER)
        page.get_by_label("Search").fill("#11")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.get_by_label("Search").fill("nobody")
        expect(page.get_by_text("No alert fits this search.")).to_be_visible()

        go(page, "History")
        expect(page.locator("tbody tr").first.get_by_role("link")).to_have_attribute("href", "#/alerts/1")
        for label in ("From", "To"):
            page.get_by_label(label, exact=True).fill("2026-07-01T12:07")
        expect(page.get_by_text("1 in all")).to_be_visible()
        expect(page.locator("tbody tr")).to_contain_text("12:10:00 PM GMT+9")
        assert [row["From"] for row in rows_of(saved(page, "Export CSV"))] == ["2026-07-01 12:05:00 UTC+09:00"]

        api.patch("/api/alerts/7", json={"status": "closed"})
        go(page, "Audit log")
        page.get_by_label("Show").select_option("Changes")
        expect(page.locator("tbody tr")).to_have_count(1)
        expect(page.locator("tbody tr")).to_contain_text("Change incident 7marked it closed")
        assert [row["What"] for row in rows_of(saved(page, "Export CSV"))] == ["Change incident 7"]


def test_upload_shows_progress_can_be_cancelled_and_leaves_the_page_alone(browser, store, media, cast, tmp_path):
    def upload(file, *, gallery=False):
        press(page, "Upload a recording")
        page.get_by_label("Recording", exact=True).set_input_files(file)
        page.get_by_label("It shows many people").set_checked(gallery)
        press(page, "Upload")

    def throttle(bytes_per_second):
        conditions = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": bytes_per_second}
        network.send("Network.emulateNetworkConditions", conditions)

    store.alerts.save(Finding("call", "guest", None, Kind.SWAP, ""))
    long = day_long(tmp_path / "day.mkv", talking(cast.astronaut, (128, 128)))
    with desk(browser) as (page, api):
        (network := browser.new_cdp_session(page)).send("Network.enable")
        go(page, "Recordings")
        throttle(long.stat().st_size / 600)
        upload(long)
        expect(page.get_by_role("progressbar", name="Uploading")).not_to_have_js_property("value", 0)
        press(page, "Cancel")
        expect(page.get_by_role("progressbar")).to_have_count(0)
        upload(long)
        page.goto(f"{api.base_url}/#/alerts/1")
        page.get_by_label("Comment").fill("Half a thought")
        throttle(-1)
        expect(page.get_by_role("link", name="Open the review")).to_be_visible()
        expect(page.get_by_label("Comment")).to_have_value("Half a thought")
        page.get_by_role("link", name="Open the review").click()
        press(page, "Stop")
        press(page, "Stop it")
        expect(page.get_by_text("admin cancelled the review.")).to_be_visible()
        assert api.get("/api/recordings").json()["total"] == 1

        go(page, "Recordings")
        upload({"name": "x" * 201, "mimeType": "video/mp4", "buffer": b"x"})
        expect(page.get_by_text("Not uploaded.")).to_contain_text("a name needs 1 to 200 characters")
        press(page, "Dismiss")
        upload(media / "swap.mkv", gallery=True)
        page.get_by_role("link", name="Open the review").click()
        expect(page.get_by_role("row", name="from the left")).to_contain_text("Face swap")


def test_admin_sees_why_a_message_or_a_sender_was_not_taken_and_why_the_service_is_not_ready(browser):
    with receiving() as receiver:
        receiver.refusals += [410]
        hooks = json.dumps([{"name": "siem", "url": receiver.url, "secret": SECRET}])
        with desk(browser, UNMASK_WEBHOOKS=hooks) as (page, api):
            go(page, "Access")
            press(page, "New token")
            page.get_by_label("Name").fill("a")
            page.get_by_label("Days until").evaluate("field => Object.assign(field, { max: '', value: 9999 })")
            press(page, "Create")
            expect(page.get_by_role("dialog")).to_contain_text("“Days until it expires” must be at most 3650.")

            page.goto(f"{api.base_url}/#/workers")
            press(page, "Drain")
            press(page, "Drain")
            expect(page.get_by_role("row", name="local")).to_contain_text("Draining")
            sender = browser.new_page()
            sender.goto(api.post("/api/links", json={"call": "Board", "participant": "Guest"}).json()["url"])
            press(sender, "Agree and turn the camera on")
            go(page, "Live")
            expect(page.locator("#participants")).to_contain_text("Refused")
            sender.close()

            go(page, "Webhooks")
            expect(page.get_by_role("row", name="Incident 1")).to_contain_text("410")
            press(page, "Send again")
            expect(page.get_by_text("Every message has been delivered.")).to_be_visible()
            page.set_viewport_size({"width": 2400, "height": 720})  # room for every cause at once
            place = page.get_by_role("heading", name="Webhooks").bounding_box()
            with without_folder():
                expect(page.locator("#banner")).to_contain_text("deleted or replaced")
                expect(page.locator("#connection")).to_have_text("Not ready")
                assert page.get_by_role("heading", name="Webhooks").bounding_box() == place
