"""How long work tells its owner where it stands, and learns that it should stop."""


class Stopped(Exception):
    """Raised by a watcher to end the work that it watches."""


class Watcher:
    """Watches nothing. The job service overrides what it wants to hear."""

    def check(self) -> None:
        """Called several times a second, also while waiting; raises `Stopped` to end the work."""

    def progress(self, stage: str, done: int, total: int, unit: str) -> None:
        """The named stage has got through `done` of `total` units, such as "bytes"."""
