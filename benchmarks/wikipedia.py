"""What the ingest of a generated dump suggests for all of English Wikipedia, which no benchmark reads."""

from collections.abc import Mapping

MEGABYTES = 100_000  # of XML in the dump of current articles, roughly


def extrapolation(measured: Mapping[str, tuple[float, float]]) -> str:
    """`measured` has, for each packing, the megabytes of XML that were ingested and the seconds they took."""
    figures = "; ".join(
        f"{seconds * MEGABYTES / megabytes / 60:,.0f} minutes if {packing}, "
        f"from {megabytes:,.0f} MB in {seconds:.1f} s"
        for packing, (megabytes, seconds) in measured.items()
    )
    return (
        f"An extrapolation, not a measurement, of the ingest of all of English Wikipedia: {figures}. "
        f"It assumes {MEGABYTES // 1000} GB of XML, this machine, time in proportion to size, and pages and "
        "links like the generated dump's. Sorting grows faster than size, and the real dump and its shuffle "
        "files may not fit in the page cache, so it may take longer. A small input overstates the time, "
        "since its start-up is scaled too."
    )
