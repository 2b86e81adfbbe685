"""The pages of people, the watchlist and tokens, and a customer's check."""

import numpy as np
from playwright.sync_api import expect

from monitor.pipeline.references import read_portrait
from monitor.store.watched import Entry
from tests.monitor.store.test_privacy import enrol
from tests.web.test_desk import desk, go
from tests.web.test_pages import press


def test_admin_finds_renames_watches_and_erases_people(browser, store, engine, media, findings):
    def send_photos(*names):
        dialog.get_by_label("Photos", exact=True).set_input_files([media / each for each in names])
        press(page, "Save")

    photo = enrol(store, engine, media / "astronaut.png", "Robert King").photos[0]
    stale = store.enroller.enroll("Leaver", [read_portrait(media / "admiral.png", engine)], watchlist=False)
    alert = store.alerts.save(findings(claims="Robert King", portrait_id=photo.id))
    vectors = np.eye(engine.tracer.width, dtype=np.float32)[:50]
    store.watchlist.add([Entry(f"Filler {at:02}", each) for at, each in enumerate(vectors)])
    with desk(browser) as (page, api):
        dialog, search = page.get_by_role("dialog").last, page.get_by_label("Search")
        go(page, "People")
        page.get_by_role("article").filter(has_text="Leaver").get_by_role("button", name="Add photos").click()
        expect(dialog.get_by_label("Name")).to_have_count(0)
        api.delete(f"/api/people/{stale.id}")
        send_photos("admiral.png")
        expect(dialog).to_contain_text("They may have been erased")
        page.keyboard.press("Escape")
        expect(page.get_by_role("article")).to_have_count(1)
        search.fill("nobody")
        expect(page.get_by_text("Nobody fits this search.")).to_be_visible()
        search.fill("King, Robert ")
        press(page, "Rename")
        dialog.get_by_label("Name").fill("Émile Zola")
        press(page, "Rename")
        expect(page.get_by_role("article")).to_contain_text("Émile ZolaOn the watchlistAlso Robert King")

        page.evaluate(f"location.hash = '#/alerts/{alert.id}'")
        press(page, "Add to the watchlist")
        dialog.get_by_label("Name").fill("Zed Petrov")
        press(page, "Add")
        expect(page.get_by_text("Zed Petrov is saved.")).to_be_visible()
        go(page, "Watchlist")
        expect(page.get_by_alt_text("A photo of Émile Zola")).to_have_js_property("naturalWidth", 224)
        press(page, "Add a person")
        dialog.get_by_label("Name").fill("FILLER 07")
        send_photos("astronaut.png")
        expect(dialog).to_contain_text("does not look like the other entries")
        page.keyboard.press("Escape")
        search.fill("07, filler")
        expect(page.locator("tbody tr")).to_have_count(1)
        press(page, "Entries")
        expect(dialog.get_by_role("figure")).to_have_count(2)
        for _ in ("asks", "confirms"):
            press(page, "Remove")
        expect(page.get_by_role("figure")).to_have_count(1)
        page.keyboard.press("Escape")
        search.fill("")
        expect(page.get_by_text("1 to 50 of 52")).to_be_visible()
        press(page, "Next")
        for left in ("51 to 52 of 52", "51 to 51 of 51"):
            expect(page.get_by_text(left)).to_be_visible()
            for _ in ("asks", "confirms"):
                press(page, "Remove")
        expect(page.get_by_text("50 in all")).to_be_visible()

        go(page, "People")
        press(page, "Erase")
        press(page, "Erase for good")
        expect(dialog).to_contain_text(f"These incidents are open, confirmed or held: #{alert.id}.")
        page.keyboard.press("Escape")

        api.post("/api/tokens", json={"name": "Old", "role": "viewer", "days": 1e-9})
        go(page, "Live")
        press(page, "Check a customer")
        dialog.get_by_label("Customer number").fill("17")
        dialog.get_by_label("Photo or ID document").set_input_files(media / "astronaut.png")
        press(page, "Make the link")
        guest = browser.new_page()
        guest.goto(page.get_by_role("textbox", name="The customer's link").input_value())
        page.keyboard.press("Escape")
        press(guest, "Agree and turn the camera on")
        expect(page.locator("#participants")).to_contain_text("Customer 17")
        go(page, "Access")
        expect(page.get_by_role("row").filter(has_text="Expired")).to_contain_text("Old")
