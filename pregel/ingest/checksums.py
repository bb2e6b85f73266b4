"""Checks the files of a download against the lists of checksums that came with them."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.ingest.mediawiki import names
from pregel.mapreduce.runner import Runner
from pregel.storage import Location

STATUS = "dumpstatus.json"

_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256"}  # by the length of a digest
_PACKED = re.compile(r"\.(bz2|gz|xz|zst)$")


class Listed(NamedTuple):
    """What the lists say of the files that were given."""

    digests: dict[Location, str]
    missing: list[str]  # names that differ from that of a given file only in their numbers
    is_whole: bool  # whether every given file is on a list, and none is missing


def is_checksum_list(path: Location) -> bool:
    return path.name == STATUS or bool(re.search(r"(?i)(md5|sha1|sha256)sums", path.name))


def parse(name: str, content: bytes) -> dict[str, str]:
    """Each listed file's digest, in hexadecimal. It is empty for a file that is still being written."""
    if name != STATUS:
        lines = re.findall(r"(?m)^([0-9a-fA-F]+) [ *]?(.*\S)", content.decode("utf-8-sig", "replace"))
        return {file: digest.lower() for digest, file in lines if len(digest) in _ALGORITHMS}
    try:
        jobs = json.loads(content)["jobs"].values()
        files = [entry for job in jobs for entry in job.get("files", {}).items()]
        return {file: str(facts.get("sha1") or facts.get("md5") or "") for file, facts in files}
    except (ValueError, LookupError, AttributeError, TypeError):
        raise BadInput(f"{name} is damaged: download it again, or delete it") from None


def listed(paths: Iterable[Location]) -> Listed:
    """`paths` are the files and the lists together."""
    files, digests = list[Location](), dict[str, str]()
    for path in paths:
        if not is_checksum_list(path):
            files.append(path)
            continue
        for name, digest in parse(path.name, path.read_bytes()).items():
            name = PurePosixPath(name).name
            digests[name] = max(digests.get(name, ""), digest, key=len)
    # A part that was unpacked is there, although its checksum no longer applies.
    given, known = ({_PACKED.sub("", name) for name in group} for group in ((p.name for p in files), digests))
    series = {_series(name) for name in given & known}
    missing = [
        name for name in digests if (bare := _PACKED.sub("", name)) not in given and _series(bare) in series
    ]
    by_path = {path: digests[path.name] for path in files if len(digests.get(path.name, "")) in _ALGORITHMS}
    return Listed(by_path, missing, given <= known and not missing)


def refuse_missing(found: Listed, partial: bool) -> None:
    if found.missing and not partial:
        advice = names.PARTIAL if names.parse(found.missing[0]) else "name only the files that you want"
        more = f" and {len(found.missing) - 3:,} more" if found.missing[3:] else ""
        raise BadInput(
            f"the list of checksums names {', '.join(found.missing[:3])}{more}, which the input lacks: "
            f"download what is missing, or {advice}"
        )


def verify(found: Listed, runner: Runner) -> None:
    sizes = [path.stat().st_size for path in found.digests]
    runner.run("Verifying checksums", verify_file, list(found.digests.items()), sizes, "bytes")


def has_digest(path: Location, digest: str) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, _ALGORITHMS[len(digest)]).hexdigest() == digest


def verify_file(path: Location, digest: str) -> None:
    if not has_digest(path, digest):
        raise BadInput(
            f"{path} does not match its checksum, so it is cut short or corrupt: download it again"
        )


def _series(name: str) -> str:
    return re.sub(r"([pr]?[0-9]+)+", "#", name)
