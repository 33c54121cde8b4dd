"""A server's settings. Each is also a `RELGROUND_*` environment variable."""

from pathlib import Path
from typing import Annotated, Any

import joblib
import platformdirs
from pydantic import Field, StringConstraints
from pydantic_settings import BaseSettings, SettingsConfigDict

from relground.extractor import Extractor
from relground.model.backends import BackendName, Device

PREFIX = "RELGROUND_"
DEFAULT_RULES_DB = str(platformdirs.user_data_path("relground", appauthor=False) / "rules.db")
# Each holds a copy of the model, and a few are enough to keep many threads fed.
DEFAULT_WORKERS = min(4, int(joblib.cpu_count()))
DEFAULT_QUEUE = 128

# A secret that comes from a file often ends in a line break, which no header can hold.
Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None


class Settings(BaseSettings):
    """`relground serve` passes these to its workers through their environment."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    model: Path | None = None
    host: str = "127.0.0.1"
    port: int = 3000
    workers: int = DEFAULT_WORKERS
    device: Device = "auto"
    backend: BackendName = "onnx"
    rules_db: str = Field(DEFAULT_RULES_DB, repr=False)
    queue: int = Field(DEFAULT_QUEUE, ge=1)
    access_log: bool = True
    api_key: Key = Field(None, repr=False)
    read_key: Key = Field(None, repr=False)

    def extractor(self, threads: int | None = None) -> Extractor:
        where: dict[str, Any] = self.model_dump(include={"rules_db", "device", "backend"})
        return Extractor(self.model, threads=threads, **where)

    def environment(self) -> dict[str, str]:
        values = self.model_dump(exclude_none=True)
        return {PREFIX + name.upper(): str(value) for name, value in values.items()}
