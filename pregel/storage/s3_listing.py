"""Lists a folder in S3, and checks that each page is complete.

pyarrow takes an empty answer of 200 for a listing's last page, and does not show its pages. botocore does.
It finds credentials and the endpoint as pyarrow does, and its errors are raised here as `OSError`.
"""

import functools
from typing import Any, NamedTuple
from urllib.parse import parse_qsl


class Entry(NamedTuple):
    name: str
    is_folder: bool
    size: int = 0
    mtime_ns: int = 0


def entries(region: str, query: str, path: str) -> list[Entry]:
    """What lies directly in `path`, which begins with the bucket. `query` has the options of its URL."""
    found = list[Entry]()
    continuation: dict[str, str] = {}
    while True:
        page, prefix = _page(region, query, path, **continuation)
        found += [
            Entry(item["Prefix"].removeprefix(prefix)[:-1], True) for item in page.get("CommonPrefixes", ())
        ]
        found += [
            Entry(item["Key"].removeprefix(prefix), False, item["Size"], _nanoseconds(item["LastModified"]))
            for item in page.get("Contents", ())
        ]
        if not page["IsTruncated"]:
            return [entry for entry in found if entry.name]  # A folder's own marker has no name.
        continuation = {"ContinuationToken": page["NextContinuationToken"]}


def is_folder(region: str, query: str, path: str) -> bool:
    page, _ = _page(region, query, path, MaxKeys=1)
    return bool(page.get("Contents") or page.get("CommonPrefixes"))


def _nanoseconds(time: Any) -> int:
    return round(time.timestamp() * 1000) * 10**6  # type: ignore[no-any-return]


def _page(region: str, query: str, path: str, **more: object) -> tuple[dict[str, Any], str]:
    """A complete page, and the prefix of its keys."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.parsers import ResponseParserError

    bucket, _, key = path.strip("/").partition("/")
    prefix = key and f"{key}/"
    try:
        page = _client(region, query).list_objects_v2(Bucket=bucket, Prefix=prefix, Delimiter="/", **more)
    except ClientError as error:
        raise OSError(
            f"HTTP status {error.response['ResponseMetadata']['HTTPStatusCode']}: {error}"
        ) from None
    except ResponseParserError:
        page = {}
    except BotoCoreError as error:
        raise OSError(str(error)) from None
    arrived = len(page.get("Contents", ())) + len(page.get("CommonPrefixes", ()))
    if (
        "IsTruncated" not in page
        or (page["IsTruncated"] and not page.get("NextContinuationToken"))
        or arrived < page.get("KeyCount", 0)
    ):
        raise OSError("the store answered with an incomplete listing")
    return page, prefix


@functools.cache
def _client(region: str, query: str) -> Any:
    from botocore import config, session

    given = dict(parse_qsl(query.removeprefix("?")))
    if (endpoint := given.get("endpoint_override")) and "://" not in endpoint:
        endpoint = f"{given.get('scheme', 'https')}://{endpoint}"
    verifies = given.get("tls_verify_certificates", "true").lower() not in ("false", "0")
    return session.get_session().create_client(
        "s3",
        region_name=region or None,
        endpoint_url=endpoint,
        verify=verifies and given.get("tls_ca_file_path"),
        # The caller repeats a request that fails.
        config=config.Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=30),
    )
