"""What happens to jobs, as one line of the log and one count for each event."""

import logging

from prometheus_client import Counter, Histogram

from pregel.records import Job

log = logging.getLogger("pregel.jobs")

# A server exposes these. The default registry belongs to whoever embeds us.
COUNTS = Counter("pregel_job_events", "What has happened to jobs.", ["event"], registry=None)
SECONDS = Histogram(
    "pregel_job_seconds",
    "From submission to success.",
    ["algorithm"],
    buckets=(0.1, 1, 10, 60, 600, 3600),
    registry=None,
)


def log_event(job: Job, event: str, detail: str | None = None, level: int = logging.INFO) -> None:
    """A detail may quote a user's text, which must not start a line of its own or steer a terminal."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in detail or "")
    log.log(level, "job %s %s%s", job.id, event, shown and f": {shown}")
    COUNTS.labels(event).inc()
    if event == "succeeded" and job.finished:
        SECONDS.labels(job.algorithm).observe((job.finished - job.created).total_seconds())
