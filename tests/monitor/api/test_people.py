"""Names, aliases, namesakes and the watchlist, through the API."""

import json

import numpy as np
import pytest

from monitor.core.pictures import from_png, to_png
from monitor.demo.publisher import RenderedTrack, publishing
from monitor.store.tables import EmbeddingRow, PortraitRow, WatchedRow
from monitor.store.watched import Entry
from tests.heads import talking
from tests.monitor.pipeline.test_references import pdf_of
from tests.monitor.store.test_privacy import enrol
from tests.serving import camera, eventually, has, listed, participant, serving


@pytest.fixture
def send(media):
    async def send(client, path, name, *photos, **values):
        files = [("photos", (each, (media / each).read_bytes())) for each in photos]
        return (await client.post(path, data={"name": name, **values} if name else {}, files=files)).json()

    return send


async def watched(client, query=""):
    return [
        (each["name"], each["enrolled"], each["entries"]) for each in await listed(client, f"/api/watchlist?{query}")
    ]


async def test_suspect_and_employee_of_one_name_stay_two_people(in_postgres, engine, send):
    async with serving(engine) as (_, client):
        assert (await send(client, "/api/watchlist", "Sam Roe", "admiral.png"))["warnings"] == []
        employee = await send(client, "/api/people", "sam roe", "astronaut.png")
        assert (employee["watchlist"], await watched(client)) == (False, [("Sam Roe", False, 1)])
        own = await send(client, "/api/watchlist", "Sam Roe", "astronaut.png", keep_photos=False)
        assert (own["enrolled"], await watched(client)) == (True, [("Sam Roe", False, 1), ("Sam Roe", True, 1)])
        assert "listed apart" in (await send(client, "/api/watchlist", "Sam Roe", "admiral.png"))["warnings"][0]

        erased = (await client.delete(f"/api/people/{employee['id']}")).json()
        assert "A suspect with the same name stays" in erased["kept"][0]
        assert await watched(client) == [("Sam Roe", False, 1)]
        employee = await send(client, "/api/people", "Sam Roe", "astronaut.png", watchlist=True)
        await client.delete("/api/watchlist?name=Sam Roe&enrolled=false")
        assert (await watched(client), len(await listed(client, "/api/people"))) == ([("Sam Roe", True, 1)], 1)

        mixed = await send(client, "/api/watchlist", "Two", "admiral.png", "astronaut.png")
        assert [each.split(". ")[0] for each in mixed["warnings"]] == [
            "astronaut.png: this does not look like the other entries of Two"
        ]
        first, second = (
            f"/api/watchlist/entries/{each['id']}" for each in await listed(client, "/api/watchlist/entries?name=two")
        )
        assert [(await client.delete(second)).status_code for _ in range(2)] == [204, 404]
        assert ((await client.get(f"{first}/photo")).content[:4], await watched(client, "q=two")) == (
            b"\x89PNG",
            [("Two", False, 1)],
        )


async def test_no_name_takes_over_anothers_claims_and_a_rename_reaches_a_call(engine, cast, send):
    async def put(person, **values):
        return (await client.put(f"/api/people/{person['id']}/{next(iter(values))}", json=values)).json()

    async with serving(engine) as (server, client):
        robert = await send(client, "/api/people", "Robert King", "astronaut.png", watchlist=True)
        other = await send(client, "/api/people", "Other", "admiral.png")
        await put(robert, aliases=["Bob King"])
        assert (await send(client, "/api/people", "Rob\u200bert King", "astronaut.png"))["id"] == robert["id"]
        for refused, cause in (
            (await send(client, "/api/people", "KING, Bob", "admiral.png"), "alias of Robert King"),
            (await send(client, "/api/people", "\u200b", "admiral.png"), "nobody can be called this"),
            (await put(other, name="Bob King"), "alias of Robert King"),
            (await put(other, name="robert king"), "someone else has this name"),
            (await put(other, aliases=["King, Robert"]), "this is how Robert King is enrolled"),
        ):
            assert cause in refused["detail"]

        link = (await client.post("/api/links", json={"call": "c", "participant": "p", "claims": "Bob King"})).json()
        async with publishing(client, camera(cast.astronaut), "call", "guest", "Robert King"):
            await participant(client, "guest", has(claims="Robert King", link="live"))
            assert (await put(robert, name="Émile Zola"))["aliases"] == ["Bob King", "Robert King"]
            await participant(
                client, "guest", lambda view: view["claims"] == "Émile Zola" and view["scores"]["identity"]
            )
        assert (server.tokens.holder(link["token"]).seat.claims, server.people.watchlist.index.people) == (
            "Émile Zola",
            {"Émile Zola"},
        )
        for query, total in (("King, Robert ", 1), ("zola emile", 1), ("", 2), ("nobody", 0)):
            page = (await client.get("/api/people", params={"q": query, "limit": 1})).json()
            assert (page["total"], [each["id"] for each in page["items"]]) == (total, [robert["id"]][:total])

        await client.delete(f"/api/people/{other['id']}")
        assert (
            "no such person" in (await send(client, f"/api/people/{other['id']}/photos", None, "admiral.png"))["detail"]
        )
        assert len(await listed(client, "/api/people")) == 1


async def test_incidents_driver_joins_the_watchlist_and_the_list_is_searched(in_postgres, engine, findings):
    async def add(alert, name):
        return (await client.post("/api/watchlist/drivers", json={"alert_id": alert.id, "name": name})).json()

    async with serving(engine) as (server, client):
        swap, impostor = map(server.writer.save, (findings(), findings("astronaut.mkv", "admiral.png")))
        assert [(await add(*each))["photos"] for each in ((swap, "Émile Zola"), (impostor, "Ivan Petrov"))] == [0, 1]
        await eventually(lambda: listed(client, "/api/alerts?q=zola"))
        await client.patch(f"/api/alerts/{impostor.id}", json={"status": "false_alert"})
        assert "false alert" in (await add(impostor, "X"))["detail"]

        vectors = np.eye(engine.tracer.width, dtype=np.float32)
        server.people.watchlist.add([Entry(f"Filler {at:03}", each) for at, each in enumerate(vectors)])
        for query, names, total in (
            ("q=petrov", ["Ivan Petrov"], 1),
            ("q=Zola, Emile", ["Émile Zola"], 1),
            ("limit=2", ["Émile Zola", "Filler 000"], 258),
            ("q=filler&offset=255", ["Filler 255"], 256),
            ("start=Filler 255", ["Filler 255", "Ivan Petrov"], 2),
            ("q=%25", [], 0),
        ):
            page = (await client.get(f"/api/watchlist?{query}")).json()
            assert ([each["name"] for each in page["items"]], page["total"]) == (names, total), query


def test_head_that_an_earlier_release_stored_sideways_is_set_upright(store, engine, media):
    person = enrol(store, engine, media / "astronaut.png")
    (upright,) = store.enroller.directory().claim("A").references
    with store.database.write() as session:
        portrait, entry = session.get(PortraitRow, person.photos[0].id), session.get(WatchedRow, 1)
        portrait.head_png = entry.head_png = to_png(np.ascontiguousarray(np.rot90(from_png(portrait.head_png))))
        entry.tracer = session.get(EmbeddingRow, (portrait.id, engine.id)).models = "earlier"
    store.enroller.everyone()
    store.watchlist.refresh()
    heads = [from_png(png) for png in (store.people.photo(person.id, portrait.id), store.watched.entry(1).head_png)]
    assert min(engine.identify(head) @ upright.identity for head in heads) > 0.8
    assert store.watched.entry(1).embedding @ upright.full.driver > 0.8


async def test_no_route_fails_on_values_that_json_cannot_hold(engine):
    async with serving(engine, requests_per_second=10_000) as (_, client):
        schema, tried = (await client.get("/openapi.json")).json(), 0
        for path, methods in schema["paths"].items():
            address = path.format_map(dict.fromkeys((each.partition("}")[0] for each in path.split("{")), 1))
            for method, route in methods.items():
                body = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
                fields = (
                    schema["components"]["schemas"]
                    .get(body.get("$ref", "").rpartition("/")[2], {})
                    .get("properties", {})
                )
                texts = {name: "a" for name, each in fields.items() if each.get("type") == "string"}
                for odd in (float("nan"), 10**400, "\ud800", ["\ud800", float("-inf")]):
                    for content in [odd, *(texts | {name: odd} for name in fields)] if fields else []:
                        headers = {"Content-Type": "application/json"}
                        answer = await client.request(method, address, content=json.dumps(content), headers=headers)
                        assert answer.status_code < 500, (path, content)
                        tried += 1
                for name in (each["name"] for each in route.get("parameters", ()) if each["in"] == "query"):
                    for odd in ("NaN", "\0"):
                        assert (await client.request(method, address, params={name: odd})).status_code < 500, (
                            path,
                            name,
                        )
        refused = await client.post(
            "/api/links", content='{"call": "a", "participant": "b", "minutes": NaN}', headers=headers
        )
        assert (tried > 100, refused.status_code, refused.json()["detail"][0]["loc"]) == (
            True,
            422,
            ["body", "minutes"],
        )


async def test_sideways_scan_in_a_pdf_verifies_a_caller_whose_phone_is_upside_down(engine, cast):
    scan, upright = np.rot90(np.pad(cast.astronaut.photo, ((99, 900), (99, 600), (0, 0)))), talking(cast.astronaut)
    async with serving(engine) as (_, client):
        files = {"photos": ("passport.pdf", pdf_of(scan.copy()).getvalue())}
        (await client.post("/api/people", data={"name": "A"}, files=files)).raise_for_status()
        async with publishing(client, RenderedTrack(lambda at_s: upright(at_s)[::-1, ::-1].copy()), "call", "A"):
            await participant(client, "A", has(verdict="verified"))
