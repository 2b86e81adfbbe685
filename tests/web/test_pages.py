import os
import shutil

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving import TOKEN, UNMASK, serve_command

MARKUP = '<img src=x onerror="document.title=1">'
expect.set_options(timeout=30_000)


@pytest.fixture
def browser(cast, tmp_path):
    """Chromium, with the astronaut in front of its camera."""
    program = shutil.which(os.environ.get("UNMASK_TEST_CHROMIUM", "chromium"))
    if not program:
        pytest.skip("no Chromium; put it on PATH, or set UNMASK_TEST_CHROMIUM")
    puppet, camera = cast.astronaut.puppet((640, 360)), tmp_path / "camera.y4m"
    frames = (cv2.cvtColor(puppet.frame(count / 10), cv2.COLOR_RGB2YUV_I420).tobytes() for count in range(150))
    camera.write_bytes(b"YUV4MPEG2 W640 H360 F10:1 Ip A1:1 C420jpeg\n" + b"".join(b"FRAME\n" + each for each in frames))
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
        "--allow-loopback-in-peer-connection",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=flags)
        yield chromium.new_context(permissions=["camera"])
        chromium.close()


def test_newcomer_is_verified_and_a_false_claim_alerts_on_the_dashboard(browser, media):
    errors = []
    browser.on("weberror", lambda error: errors.append(error.error))
    with serve_command(UNMASK_ADMIN_TOKEN=TOKEN) as (service, url, _):
        assert os.spawnv(os.P_WAIT, UNMASK, [UNMASK, "enroll", MARKUP, media / "admiral.png"]) == 0
        dashboard, webcam = browser.new_page(), browser.new_page()
        dashboard.goto(url)
        for token, outcome in (("wrong", "That token is not valid."), (TOKEN, "No alerts.")):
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
        webcam.get_by_label("claiming to be").select_option(MARKUP)
        webcam.get_by_role("button", name="Join").click()
        for _ in ("pushed", "stored"):
            expect(dashboard.locator("#alerts article")).to_have_count(1)
            expect(dashboard.locator("#alerts")).to_contain_text("Impostor")
            expect(dashboard.locator("#alerts")).to_contain_text(f"Claims to be {MARKUP}")
            dashboard.reload()

        expect(dashboard.locator("#participants article")).to_have_count(1)
        service.kill()
        expect(dashboard.locator("#connection")).to_contain_text("Disconnected")
        expect(dashboard.locator("#participants article")).to_have_count(0)
    assert errors == []
