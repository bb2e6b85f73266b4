"""What happens to jobs, as one line of the log for each event."""

import logging
from collections.abc import Callable

from pregel.schema.mentions import spell
from pregel.schema.records import Job

log = logging.getLogger("pregel.jobs")

# The server counts events through this, so that a command need not import the Prometheus client.
listeners: list[Callable[[Job, str], None]] = []


def log_event(job: Job, event: str, detail: str | None = None, level: int = logging.INFO) -> None:
    """A detail may quote a user's text, which must not start a line of its own or steer a terminal."""
    shown = "".join(
        letter if letter.isprintable() else repr(letter)[1:-1] for letter in spell(detail or "", "cli")
    )
    log.log(level, "job %s %s%s", job.id, event, shown and f": {shown}")
    for listener in listeners:
        listener(job, event)
