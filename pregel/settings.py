"""Settings: from an argument, else PREGEL_<NAME>, else a TOML file, else the default."""

from pathlib import Path
from typing import Literal

from pydantic import ByteSize, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PREGEL_", env_ignore_empty=True, frozen=True)

    home: Path = Path("~/.pregel")
    engine: Literal["ray", "inline"] = "ray"
    ray_address: str | None = None
    program_dir: Path | None = None

    partitions: PositiveInt | None = None
    ingest_memory: ByteSize = ByteSize(1 << 30)

    workers: PositiveInt | None = None
    checkpoint_every: PositiveInt | None = None
    checkpoint_seconds: PositiveFloat = 30
    max_recoveries: NonNegativeInt = 5
    frozen_seconds: PositiveFloat = 15
    placement_seconds: PositiveFloat = 30
