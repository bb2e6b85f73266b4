"""Settings: from an argument, else PREGEL_<NAME>, else a TOML file, else the default."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from pregel.errors import BadParameter
from pregel.schema.options import MAX_THREADS, checked

# Absolute, because workers have another working directory and the caller may change its own.
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
FOLDERS = ("home", "program_dir", "import_dir", "temp_dir", "cache_dir")

_URL_OPTIONS = (
    "endpoint_override",
    "scheme",
    "region",
    "tls_ca_file_path",
    "project_id",
    "user",
    "enable_tls",
)


class Url(NamedTuple):
    root: str  # such as s3://bucket
    key: str
    query: str  # empty, or with its question mark


def split_url(text: str) -> Url | None:
    """None for a local path. URLs go into records and messages, so one that may hold a secret is refused."""
    if not (found := re.fullmatch(r"(?s)([A-Za-z][\w+.-]+)://([^/?]*)([^?]*)(\?.*)?", text)):
        return None
    scheme, host, key, query = found.groups("")
    if scheme.lower() in ("http", "https", "ftp"):
        raise ValueError(f"{scheme} addresses are not read: download the file, or give a URL such as s3://")
    options = {option.partition("=")[0] for option in query[1:].split("&") if option}
    if "@" in query or (":" in host and "@" in text) or not options <= set(_URL_OPTIONS):
        raise ValueError(
            "credentials come from the environment, as AWS_ACCESS_KEY_ID does, and never from a URL. After "
            f"its question mark, a URL takes only {', '.join(_URL_OPTIONS)}"
        )
    return Url(f"{scheme.lower()}://{host}", f"/{key.lstrip('/')}", query)


def _url(text: str) -> str:
    if not split_url(text):
        raise ValueError("give a URL, such as s3://bucket/prefix")
    return text


def _folder_or_url(given: str | Path) -> str | Path:
    url = split_url(given) if isinstance(given, str) else None
    if url and url.root != "file://":
        return given
    return Path(url.key if url else given).expanduser().resolve()


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    home: Folder = Path("~/.pregel")
    """The folder that holds all state. Several processes on one host may use it at once."""
    engine: Literal["auto", "ray", "inline"] = "auto"
    """Where jobs run: on Ray, or inline in the calling process. `auto` chooses for each job."""
    ray_address: str | None = None
    """A Ray cluster to join, as `HOST:PORT` or `auto`."""
    program_dir: Folder | None = None
    """A folder in which each `.py` file is an algorithm."""

    storage: Annotated[str, AfterValidator(_url)] | None = None
    """The URL of an object store for graphs, results and checkpoints."""
    storage_seconds: NonNegativeFloat = 60
    """For how long a failing request to the store is repeated."""
    cache_dir: Folder | None = None
    """Where each node keeps its tiles and its copies of stored files; by default `~/.cache/pregel`."""
    cache_size: ByteSize = ByteSize(20 << 30)
    """The most that `cache_dir` may hold."""

    url: str | None = None
    """A server that runs the jobs, in place of this process."""
    token: str | None = Field(default=None, repr=False, pattern=r"^[!-~]+$")
    """The server's bearer token."""
    host: str = "127.0.0.1"
    """The address to serve on. Beyond loopback, `token` must be set."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to serve on."""
    import_dir: Annotated[str | Path, AfterValidator(_folder_or_url)] | None = None
    """The folder or URL that a server may ingest from."""
    max_running: PositiveInt | None = None
    """How many programs, and how many other jobs, a process runs at once; by default, as many as fit."""
    max_queued: PositiveInt = 1000
    """How many jobs may wait in one process."""
    max_upload: ByteSize = ByteSize(10 << 30)
    """The largest upload that a server takes."""
    max_unpack_ratio: PositiveInt = 200
    """How many times its size a file may unpack to, on a server."""

    partitions: PositiveInt | None = None
    """How many partitions a new graph has; by default from 12 to 1,536, by the size of the input."""
    ingest_memory: ByteSize = ByteSize(1 << 30)
    """The memory budget of an ingest."""
    temp_dir: Folder | None = None
    """Where shuffles and downloads go; by default, in the home."""
    mirror: str = Field(default="https://dumps.wikimedia.org", repr=False, pattern=r"^https?://[!-~]+$")
    """Where a wiki's dumps are downloaded from."""
    contact: str | None = Field(default=None, pattern=r"^[ -~]+$")
    """An address for the User-Agent of those downloads."""

    workers: PositiveInt | None = None
    """How many workers a job has unless it names a number; by default one for each node."""
    threads: int | None = Field(default=None, gt=0, le=MAX_THREADS)
    """How many threads a worker has unless its job names a number; by default one for each core."""
    job_memory: ByteSize | None = None
    """The memory that jobs may take on a node, alone or together; by default, what is free."""
    checkpoint_every: PositiveInt | None = None
    """The number of supersteps between checkpoints."""
    checkpoint_seconds: PositiveFloat = 30
    """The time between checkpoints."""
    max_recoveries: NonNegativeInt = 5
    """How often a job may roll back with no new checkpoint in between, and how often a task is retried."""
    frozen_seconds: PositiveFloat = 15
    """How long a worker may be silent before it is replaced."""
    placement_seconds: PositiveFloat = 600
    """How long a job waits when Ray has no free CPU."""
    scale_seconds: NonNegativeFloat = 0
    """How long a job waits when Ray has fewer free CPUs than it asks for."""

    def __init__(self, /, **given: Any) -> None:
        variables = {name.lower(): value for name, value in os.environ.items() if value}
        found = {name: variables.get(f"pregel_{name}") for name in type(self).model_fields}
        super().__init__(**{name: value for name, value in found.items() if value} | given)


def load(config: str | os.PathLike[str] | None = None, **given: Any) -> Settings:
    """The settings in force. Arguments that are None count as not given."""
    config = config or os.environ.get("PREGEL_CONFIG")
    filed = _read(Path(config).expanduser()) if config else {}
    values = {name: value for name, value in filed.items() if not os.environ.get(f"PREGEL_{name.upper()}")}
    values |= {name: value for name, value in given.items() if value is not None}
    return checked(Settings, values, "setting")


def _read(file: Path) -> dict[str, Any]:
    import tomllib

    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadParameter(f"cannot read the settings file {file}: {error.strerror}") from None
    except ValueError as error:
        raise BadParameter(f"the settings file {file} is not TOML in UTF-8: {error}") from None
    for name in FOLDERS:
        if isinstance(values.get(name), str) and "://" not in values[name]:
            values[name] = file.parent / Path(values[name]).expanduser()
    return values
