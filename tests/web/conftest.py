import os
import shutil
from functools import cache

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.heads import talking

expect.set_options(timeout=30_000)


@cache
def _camera_file(actor, folder):
    """Chromium repeats it, so it outlasts every test: footage that repeats raises an alert."""
    frame, file = talking(actor, (640, 360)), folder / "camera.y4m"
    frames = (cv2.cvtColor(frame(count / 10), cv2.COLOR_RGB2YUV_I420).tobytes() for count in range(450))
    file.write_bytes(b"YUV4MPEG2 W640 H360 F10:1 Ip A1:1 C420jpeg\n" + b"".join(b"FRAME\n" + each for each in frames))
    return file


@pytest.fixture
def browser(cast, tmp_path_factory):
    """Chromium, with the astronaut in front of its camera."""
    program = shutil.which(os.environ.get("UNMASK_TEST_CHROMIUM", "chromium"))
    if not program:
        pytest.skip("no Chromium; put it on PATH, or set UNMASK_TEST_CHROMIUM")
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={_camera_file(cast.astronaut, tmp_path_factory.getbasetemp())}",
        "--auto-select-tab-capture-source-by-title=The meeting",
        "--allow-loopback-in-peer-connection",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=flags)
        context, errors = chromium.new_context(permissions=["camera"]), []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        yield context
        chromium.close()
    assert errors == []
