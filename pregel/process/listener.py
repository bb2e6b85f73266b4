"""How long-running work reports its progress, and learns that it should stop."""


class Stopped(Exception):
    """A listener raises this to end the work that reports to it."""


class Listener:
    """This base class ignores everything. The job service overrides the methods that it needs."""

    def check(self) -> None:
        """Is called several times a second, also during a wait. It raises `Stopped` to end the work."""

    def progress(self, stage: str, done: int, total: int, unit: str) -> None:
        """The named stage has got through `done` of `total` units, such as "bytes"."""
