import base64
import time

import cv2
import httpx
from playwright.sync_api import expect

from tests.performing import Caller
from tests.serving import TOKEN, serve_command
from tests.web.test_pages import MARKUP, press

# Chromium's fake camera plays a file, which cannot answer a prompt. This one shows what the test draws.
CAMERA = """
const canvas = Object.assign(document.createElement("canvas"), { width: 480, height: 360 });
const context = canvas.getContext("2d");
navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
window.draw = async (jpeg) => {
  const bytes = Uint8Array.from(atob(jpeg), (each) => each.charCodeAt(0));
  context.drawImage(await createImageBitmap(new Blob([bytes])), 0, 0);
  return document.querySelector("body > [role=alert] > div > div")?.textContent;
};
"""


def act(guest, caller, until):
    """Plays the caller into the page's camera, and shows them the page's prompts."""
    deadline_s = time.monotonic() + 90
    while not (result := until()):
        assert time.monotonic() < deadline_s
        for _ in range(5):
            jpeg = cv2.imencode(".jpg", caller.frame(time.monotonic())[..., ::-1])[1]
            caller.read(guest.evaluate("jpeg => draw(jpeg)", base64.b64encode(jpeg).decode()))
            time.sleep(-time.monotonic() % 0.1)
    return result


def test_guest_follows_the_join_pages_prompts_and_is_approved_on_the_dashboard(browser, cast, media):
    with (
        serve_command(UNMASK_ADMIN_TOKEN=TOKEN, UNMASK_CHALLENGE_ATTEMPTS="5") as (_, url, _),
        httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=30) as api,
    ):
        api.post("/api/people", data={"name": "Ada"}, files={"photos": (media / "astronaut.png").read_bytes()})
        guest, caller = browser.new_page(), Caller(cast.astronaut)
        guest.add_init_script(CAMERA)
        wanted = {"call": "Board", "participant": "Guest"}
        guest.goto(api.post("/api/links", json=wanted | {"claims": "Ada"}).json()["url"])
        press(guest, "Agree and turn the camera on")
        act(guest, caller, lambda: '"verified"' in api.get("/api/calls").text)
        for _ in range(5):  # a rendered head misses one challenge in 20
            asked = api.post("/api/approvals", json=wanted | {"person": "Ada", "purpose": MARKUP})
            path = f"/api/approvals/{asked.json()['id']}"
            act(guest, caller, lambda path=path: api.get(path).json()["status"] != "pending")
            if api.get(path).json()["status"] == "approved":
                break
        assert api.get(path).json()["status"] == "approved", api.get("/api/approvals").text
        assert not {"approved", "verified"} & set(guest.locator("body").inner_text().lower().split())

        dashboard = browser.new_page()
        dashboard.goto(f"{url}/#token={TOKEN}")
        press(dashboard, "Ask for approval")
        dashboard.get_by_label("Purpose").fill("Second")
        press(dashboard, "Start the challenge")
        expect(dashboard.get_by_role("link", name="Open the approval")).to_be_visible()
        dashboard.keyboard.press("Escape")
        guest.close()
        dashboard.get_by_role("link", name="Approvals").click()
        dashboard.get_by_role("link", name=MARKUP).first.click()
        expect(dashboard.get_by_text("The participant passed the challenge.")).to_be_visible()
        expect(dashboard.locator("figure img").first).to_have_js_property("naturalWidth", 224)
        press(dashboard, "Record a decision")
        dashboard.get_by_label("Reason").fill("She denies it.")
        press(dashboard, "Record it")
        expect(dashboard.get_by_text("Declined by admin")).to_be_visible()
        press(dashboard, "Open an incident")
        dashboard.get_by_label("Reason").fill("To be looked into.")
        press(dashboard, "Open it")
        dashboard.get_by_role("link", name="Incident 1").click()
        expect(dashboard.get_by_text("admin opened it: To be looked into.")).to_be_visible()
