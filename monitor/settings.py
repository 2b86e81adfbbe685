"""Settings. A flag beats the environment (UNMASK_*), which beats the file."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from models.catalogue import SHIPPED_WEIGHTS
from monitor.analysis.calibration import ErrorRates
from monitor.errors import InputError

Folder = Annotated[Path, AfterValidator(Path.expanduser)]


class IceServer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(pattern="^(stun|turns?):")
    username: str | None = None
    credential: SecretStr | None = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="UNMASK_", env_ignore_empty=True, extra="forbid")

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8080, ge=0, le=65535)
    data: Folder = Field(default_factory=lambda: user_data_path("unmask"))
    admin_token: SecretStr | None = None
    ice_servers: list[IceServer] = []
    max_streams: int = Field(64, ge=1)

    identity_model: str = "auto"
    weights: Folder = SHIPPED_WEIGHTS
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: int = Field(default_factory=lambda: min(os.cpu_count() or 1, 8), ge=1)
    frames_per_second: float = Field(5, ge=1, le=30)

    false_alert_rate: float = Field(ErrorRates.false_alert, ge=1e-5, le=0.1)
    false_match_rate: float = Field(ErrorRates.false_match, ge=1e-7, le=0.01)
    false_trace_rate: float = Field(ErrorRates.false_trace, ge=1e-5, le=0.1)
    missed_forgery_rate: float = Field(ErrorRates.missed_forgery, ge=1e-3, le=0.5)


def load_settings(file: Path | None = None, **flags: object) -> Settings:
    """Flags that are None were not given."""
    try:
        from_file = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{file}: not UTF-8 TOML ({error}).") from error
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        from_environment = EnvSettingsSource(Settings)()
        return Settings.model_validate(from_file | from_environment | given)
    except SettingsError as error:
        raise InputError(f"The environment: {error}. Write a list as JSON.") from error
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        source = (
            f"--{name.replace('_', '-')}"
            if name in given
            else f"UNMASK_{name.upper()}"
            if name in from_environment
            else f"{file}, {name}"
        )
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{source}: {cause}. See docs/settings.md.") from error
