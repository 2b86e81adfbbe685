"""A rendered caller who follows the prompts that they are shown."""

import asyncio
from random import Random

import cv2

from monitor.decision.challenge import Prompt
from monitor.evaluation.performer import Performer
from tests.heads import rendered

PROMPTS = {each.text: each for each in Prompt}


class Caller:
    def __init__(self, face, seed=0, tempo=1.5):
        self.head, self.performer = rendered(face, talks=False, seed=seed), Performer(Random(seed), tempo=tempo)
        self._talking, self._text, self._at_s, self._prompted_at_s = rendered(face, seed=seed), None, 0, -9

    def read(self, text):
        """`text` is None while no prompt is shown."""
        if text and text != self._text:
            self.performer.see(PROMPTS[text], self._at_s)
        self._text, self._prompted_at_s = text, self._at_s if text else self._prompted_at_s

    def frame(self, at_s):
        self._at_s, head = at_s, self._talking if at_s - self._prompted_at_s > 3 else self.head
        # A sharp rendering of a turned head is a forgery to the networks, and rightly so. A cheap camera hides that.
        jpeg = cv2.imencode(".jpg", head.frame(at_s, self.performer.pose(at_s)), [cv2.IMWRITE_JPEG_QUALITY, 35])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


ASKED = {"call": "call", "participant": "A", "person": "A"}


async def ask_for_approval(client, **changes):
    return (
        (await client.post("/api/approvals", json=ASKED | changes | {"purpose": "Invoice 7"})).raise_for_status().json()
    )


async def verification(client):
    return (await client.get("/api/verification", params=ASKED)).raise_for_status().json()


async def approve(client, caller, **changes):
    """Reads the prompts out to the caller. A rendered head misses one challenge in 20, so it may try again."""
    reasons = []
    for _ in range(5):
        approval = await ask_for_approval(client, **changes)
        while approval["status"] == "pending":
            await asyncio.sleep(0.15)
            approval = (await client.get(f"/api/approvals/{approval['id']}")).json()
            caller.read(approval["prompt"] and approval["prompt"]["text"])
        if approval["status"] == "approved":
            return approval
        print(reasons := [*reasons, *approval["reasons"]])
    raise AssertionError(reasons)
