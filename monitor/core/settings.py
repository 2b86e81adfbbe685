"""Settings. A flag beats the environment (UNMASK_*), which beats the file."""

import base64
import os
import re
import tomllib
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import pydantic
import standardwebhooks
from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from models.catalogue import SHIPPED_WEIGHTS
from monitor.core.errors import InputError
from monitor.core.rates import ErrorRates, OwnLimits

Folder = Annotated[Path, AfterValidator(Path.expanduser)]
LOOPBACK = ("127.0.0.1", "::1", "localhost")
_SECRET = "whsec_[A-Za-z0-9+/]{32,86}={0,2}"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class IceServer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(pattern=r"^(stun:[\w.-]+(:\d+)?|turns?:[\w.-]+(:\d+)?(\?transport=(udp|tcp))?)$")
    username: str | None = Field(None, pattern="^[ -~]+$")
    credential: SecretStr | None = None
    secret: SecretStr | None = None

    @pydantic.model_validator(mode="after")
    def _check(self) -> "IceServer":
        if self.url.startswith("turn") and bool(self.secret) == bool(self.username and self.credential):
            raise ValueError("TURN needs either a secret, or a username and a credential")
        if self.credential and not re.fullmatch("[ -~]+", self.credential.get_secret_value()):
            raise ValueError("the credential goes into a header, so it must be ASCII")
        return self


def is_private(url: str, scheme: str = "http") -> bool:
    """Whether it has TLS, or stays on this host."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_local = parts.scheme == scheme and parts.hostname in LOOPBACK
        return bool(parts.hostname) and (parts.scheme == f"{scheme}s" or is_local)
    return False


def _private(url: str) -> str:
    if not is_private(url):
        raise ValueError("it must begin with https://, or with http:// on this host")
    return url


def _base64(secret: SecretStr) -> SecretStr:
    base64.b64decode(secret.get_secret_value(), validate=True)
    return secret


def _port_range(text: object) -> object:
    if isinstance(text, range):
        return text
    ends = re.fullmatch(r"\s*(\d+)\s*[-–:]\s*(\d+)\s*", str(text))
    if not ends or not 0 < int(ends[1]) <= int(ends[2]) < 2**16:
        raise ValueError('write the first and the last port, as in "40000-40199"')
    return range(int(ends[1]), int(ends[2]) + 1)


class Zoom(BaseModel):
    model_config = ConfigDict(extra="forbid")

    client_id: str = Field(min_length=1)
    client_secret: SecretStr = Field(min_length=1)
    webhook_secret: SecretStr = Field(min_length=1)
    video_streams: int = Field(4, ge=1, le=16)


class Webhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1)
    url: Annotated[str, AfterValidator(_private)] = Field(repr=False)
    format: Literal["standard", "slack", "teams"] = "standard"
    secret: SecretStr | None = None
    faces: bool = False
    traced_names: bool = False

    @pydantic.model_validator(mode="after")
    def _check(self) -> "Webhook":
        if self.secret or self.format == "standard":
            if not self.secret or not re.fullmatch(_SECRET, self.secret.get_secret_value()):
                raise ValueError("secret must be whsec_ and 24 to 64 random bytes in base64")
            standardwebhooks.Webhook(self.secret.get_secret_value())
        if self.faces and self.format == "slack":
            raise ValueError("Slack takes no picture inside a message; leave faces out")
        return self


class OpenId(BaseModel):
    model_config = ConfigDict(extra="forbid")

    issuer: Annotated[str, AfterValidator(_private)]
    client_id: str
    client_secret: SecretStr
    scope: str = "openid email profile"
    role_claim: str | Annotated[list[str], Field(min_length=1)] = "groups"
    roles: dict[str, Literal["viewer", "analyst", "admin"]] = Field(min_length=1)
    """By a value of the role claim. Whoever has none of them is refused."""

    @property
    def role_claims(self) -> list[str]:
        return [self.role_claim] if isinstance(self.role_claim, str) else self.role_claim


def _named_once(webhooks: list[Webhook]) -> list[Webhook]:
    if len({each.name for each in webhooks}) < len(webhooks):
        raise ValueError("each needs a name of its own")
    return webhooks


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="UNMASK_", env_ignore_empty=True, extra="forbid")

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8080, ge=0, le=65535)
    data: Folder = Field(default_factory=lambda: user_data_path("unmask"))
    admin_token: SecretStr | None = None
    ice_servers: list[IceServer] = []
    public_address: IPv4Address | IPv6Address | None = None
    media_ports: Annotated[range, PlainValidator(_port_range)] | None = None
    zoom: Zoom | None = None
    attendee_webhook_secret: Annotated[SecretStr, AfterValidator(_base64)] | None = None
    ffmpeg: str = "ffmpeg"
    max_streams: int = Field(64, ge=1)
    public_url: Annotated[str, AfterValidator(_private), AfterValidator(lambda url: url.rstrip("/"))] | None = None
    tls_certificate: Folder | None = None
    tls_key: Folder | None = None
    plain_http: bool = False
    requests_per_second: float = Field(100, gt=0)
    oidc: OpenId | None = None

    database_url: SecretStr | None = None
    cluster: str | None = Field(None, pattern=r"^(local|([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5})$")
    cluster_token: SecretStr | None = Field(None, min_length=20)
    node_address: IPv4Address | None = None
    least_workers: int | None = Field(None, ge=1)
    most_workers: int | None = Field(None, ge=1)

    webhooks: Annotated[list[Webhook], AfterValidator(_named_once)] = []
    json_logs: bool = False
    unverified_after_s: float = Field(60, ge=1)
    challenge_attempts: int = Field(3, ge=1, le=20)
    challenge_lasts_s: float = Field(180, ge=1, le=900)
    evidence_days: float = Field(30, ge=0, le=36500)
    keep_full_frames: bool = False

    identity_model: str = "auto"
    models: Literal["auto", "small", "base", "large"] = "auto"
    trunks: Folder | None = None
    weights: Folder = SHIPPED_WEIGHTS
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: int = Field(default_factory=lambda: min(usable_cores(), 8), ge=1)
    frames_per_second: float = Field(5, ge=1, le=30)

    false_alert_rate: float = Field(ErrorRates.false_alert, ge=1e-5, le=0.1)
    false_match_rate: float = Field(ErrorRates.false_match, ge=1e-7, le=0.01)
    false_trace_rate: float = Field(ErrorRates.false_trace, ge=1e-5, le=0.1)
    missed_forgery_rate: float = Field(ErrorRates.missed_forgery, ge=1e-3, le=0.5)
    false_recognition_rate: float = Field(ErrorRates.false_recognition, ge=1e-5, le=0.1)
    own_limits: OwnLimits | None = None

    @pydantic.field_validator("most_workers")
    @classmethod
    def _not_below_least(cls, most: int | None, others: pydantic.ValidationInfo) -> int | None:
        if most and most < (others.data.get("least_workers") or 0):
            raise ValueError("it is below least_workers")
        return most

    def apart(self, data: Path, token: str) -> "Settings":
        """For a throwaway service on loopback: the same analysis, and nothing that reaches the user's own systems."""
        cut_off: dict[str, object] = dict.fromkeys(
            ("public_url", "tls_certificate", "tls_key", "oidc", "zoom", "public_address", "media_ports")
        )
        cut_off |= dict.fromkeys(("database_url", "cluster", "cluster_token", "node_address"))
        cut_off |= {
            "host": "127.0.0.1",
            "data": data,
            "admin_token": SecretStr(token),
            "ice_servers": [],
            "webhooks": [],
        }
        return self.model_copy(update=cut_off)


def load_settings(file: Path | None = None, **flags: object) -> Settings:
    """Flags that are None were not given."""
    try:
        from_file = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: it is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: a TOML syntax error: {error}.") from error
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        from_environment = EnvSettingsSource(Settings)()
        return Settings.model_validate(from_file | from_environment | given)
    except SettingsError as error:
        raise InputError(f"The environment: {error}. Write a list as JSON.") from error
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        source = f"UNMASK_{name.upper()}" if name in from_environment else f"{file}, {name}"
        source = f"--{name.replace('_', '-')}" if name in given else source
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        if inner := first["loc"][1:]:
            cause = f"{'.'.join(map(str, inner))}: {cause}"
        raise InputError(f"{source}: {cause}. See docs/settings.md.") from error
