"""A server's settings. Each is also a `RELGROUND_*` environment variable."""

from pathlib import Path

import platformdirs
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from relground.model.session import Device

PREFIX = "RELGROUND_"
DEFAULT_RULES_DB = str(platformdirs.user_data_path("relground", appauthor=False) / "rules.db")


class Settings(BaseSettings):
    """`relground serve` passes these to its workers through their environment."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    model: Path | None = None
    host: str = "127.0.0.1"
    port: int = 3000
    workers: int = 1
    device: Device = "auto"
    rules_db: str = DEFAULT_RULES_DB
    api_key: str | None = Field(None, repr=False)

    def environment(self) -> dict[str, str]:
        values = self.model_dump(exclude_none=True)
        return {PREFIX + name.upper(): str(value) for name, value in values.items()}
