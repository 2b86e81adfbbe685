"""Sign-in at a certified provider, and the documented settings against the claims of each large one."""

import re
import socket
import subprocess
import tomllib
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from sqlalchemy import select

from monitor.api import identity_provider
from monitor.api.identity_provider import role_of, why_no_role
from monitor.core.settings import OpenId
from monitor.store.tables import TokenRow
from tests.conftest import ROOT
from tests.serving import eventually, listed, serving


@pytest.fixture
def provider():
    packages = ROOT / ".venv/openid"
    if not packages.exists():
        pytest.skip("no OpenID provider; `make test` installs one where there is npm")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def order(line):
        print(line, file=process.stdin, flush=True)
        next(each for each in process.stdout if each == "done\n")

    command = ["node", ROOT / "tests/provider.mjs", packages, f"http://127.0.0.1:{port}/auth/callback"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        oidc = {"issuer": next(line.strip() for line in process.stdout if line.startswith("http")), "scope": "groups"}
        oidc |= {"client_id": "unmask", "client_secret": "secret", "roles": {"staff": "viewer", "fraud": "analyst"}}
        try:
            yield SimpleNamespace(settings={"port": port, "oidc": oidc}, order=order)
        finally:
            process.terminate()


async def sign_in(server, user, returning=None):
    async with httpx.AsyncClient(trust_env=False, follow_redirects=True) as browser:
        page = await browser.get(f"{server.url}/auth/login")
        page = await browser.post(page.url, data={"prompt": "login", "login": user, "password": "any"})
        step = await browser.post(page.url, data={"prompt": "consent"}, follow_redirects=False)
        callback = (await browser.send(step.next_request, follow_redirects=False)).headers["location"]
        back = await (returning or browser).get(callback, follow_redirects=False)
        return {name: value for name, (value,) in parse_qs(urlsplit(back.headers["location"]).fragment).items()}


def bearer(issued):
    return {"Authorization": f"Bearer {issued['token']}"}


async def link_of(client, session):
    made = await client.post("/api/links", json={"call": "call", "participant": "guest"}, headers=bearer(session))
    return made.raise_for_status().json()


async def test_sign_in_gives_the_mapped_role_and_logs_why_others_get_none(engine, provider, caplog):
    async with serving(engine, **provider.settings) as (server, client):
        refusals = [await sign_in(server, "other"), await sign_in(server, "fraud", client)]
        assert refusals == [{"problem": "no-role"}, {"problem": "failed"}]
        assert re.search(r"no value of 'groups', which is .*other.* These claims came: .*'sub'", caplog.text)
        session = await sign_in(server, "staff.fraud")
        assert (await client.get("/api/me", headers=bearer(session))).json()["role"] == "analyst"
        link = await link_of(client, session)
        await client.delete("/api/me", headers=bearer(session))
        assert [(await client.get("/api/me", headers=bearer(each))).status_code for each in (session, link)] == [
            401,
            200,
        ]
        assert await listed(client, "/api/assignees") == ["admin", "staff.fraud"]


async def test_sign_in_ends_when_its_account_is_disabled_or_demoted_or_cannot_be_checked(
    in_postgres, engine, provider, monkeypatch
):
    def confirmations():
        with server.store.database.read() as session:
            return session.scalars(select(TokenRow.confirmed_at).filter_by(kind="session")).all()

    def valid(*issued):
        return [bool(server.tokens.holder(each["token"])) for each in issued]

    monkeypatch.setattr(identity_provider, "CHECK_EVERY", timedelta(0))
    monkeypatch.setattr(identity_provider, "LOOK_EVERY_S", 0.2)
    async with serving(engine, **provider.settings) as (server, client):
        gone, demoted, stays = [await sign_in(server, f"fraud.{each}") for each in ("gone", "demoted", "stays")]
        left = await sign_in(server, "fraud.left")
        left_link = await link_of(client, left)
        provider.order("stop-refresh-tokens")
        gone_too = await sign_in(server, "fraud.gone")
        links = [await link_of(client, each) for each in (gone, gone_too, demoted, stays)]
        await client.delete("/api/me", headers=bearer(left))
        for _ in range(2):  # the second check needs the refresh token that the first was given
            before = confirmations()
            await eventually(lambda before=before: not {*confirmations()} & {*before, None})
        assert valid(gone, gone_too, demoted, stays, *links) == [True] * 8
        assert valid(left, left_link) == [False, True]

        for line in ("disable fraud.gone", "disable fraud.left", "demote fraud.demoted"):
            provider.order(line)
        await eventually(lambda: valid(gone, gone_too, demoted, stays, *links) == [False, False, False, True] * 2)
        await eventually(lambda: valid(left_link) == [False])
        assert await listed(client, "/api/assignees") == ["admin", "fraud.stays"]
        provider.order("fail")
        monkeypatch.setattr(identity_provider, "UNCONFIRMED_FOR", timedelta(seconds=1))
        await eventually(lambda: valid(stays, links[-1]) == [False, True])


def test_documented_settings_admit_the_right_accounts_of_each_provider():
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/sign-in.md").read_text(encoding="utf-8"), re.DOTALL)
    okta, entra, google = (OpenId(**tomllib.loads(each)["oidc"]) for each in examples)
    assert "groups" in okta.scope.split() and role_of({"groups": ["Everyone", "fraud-team"]}, okta) == "analyst"

    crowded = {"_claim_names": {"groups": "src1"}, "roles": ["Unmask.Admin"], "email": "security@example.com"}
    assert (role_of(crowded, entra), role_of(crowded, okta), role_of(crowded, google)) == ("admin", None, None)
    assert "too many; use app roles" in why_no_role(crowded, okta)
    assert "does not say that the email address is verified" in why_no_role(crowded, google)

    accounts = [
        {"hd": "example.com", "email": "ann@example.com"},
        {"hd": "example.com", "email": "Security@Example.com"},
        {"email": "private@example.com"},
    ]
    assert [role_of(each | {"email_verified": True}, google) for each in accounts] == ["viewer", "admin", None]
