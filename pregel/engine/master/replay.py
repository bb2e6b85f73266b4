"""The replay log: what each step of an algorithm has returned to `run`. A checkpoint stores it.

A recovery calls `run` again, and answers from the log until `run` asks for the step that was interrupted.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pregel.engine.protocol import MasterState, StepCall
from pregel.errors import JobFailed

REPEATABLE = "It must depend only on the parameters and on what its steps gave, not on chance or the clock"

Aggregates = dict[str, str]  # by name, packed and in hexadecimal


@dataclasses.dataclass
class Answer:
    """The outcome so far of a step or an operation. Checkpoints store the names of these fields."""

    asked: str  # the step's name, and a digest of all its inputs
    vertices: int = 0
    supersteps: int = 0
    converged: bool = True
    totals: Aggregates = dataclasses.field(default_factory=dict)  # over all of the step's supersteps
    # If `run` has iterated, this has each superstep's aggregates, joined by commas to keep a long job small.
    each_superstep: list[str] = dataclasses.field(default_factory=list)


class Replay:
    def __init__(self, program: str, saved: MasterState | None) -> None:
        self._program, self.saved = program, saved  # The checkpoint is dropped once `run` has caught up.
        self.answers: list[Answer] = []  # The last is that of the running step.

    def recorded(self, asked: str) -> tuple[Answer | None, bool]:
        """The checkpoint's answer to the next request, if it has one, and whether that work had finished."""
        if not (self.saved and self.saved.steps):
            return None, False
        stored, number = self.saved.steps["answers"], len(self.answers)
        if number == len(stored):
            raise self.mismatch("left its loop sooner than before")
        answer = Answer(**stored[number])
        if answer.asked != asked:
            now, before = asked.split()[0], answer.asked.split()[0]
            other = f"{now} where it had asked for {before}" if now != before else f"{now} with other values"
            raise self.mismatch(f"asked for the step {other}")
        return answer, number < len(stored) - 1

    def stored(self, running: StepCall) -> dict[str, Any]:
        return {"answers": list(map(dataclasses.asdict, self.answers)), "call": running[:-2]}

    def mismatch(self, what: str) -> JobFailed:
        return JobFailed(f"{self._program}: after a recovery, run {what}. {REPEATABLE}")


def from_hex(aggregates: Mapping[str, str]) -> dict[str, bytes]:
    return {name: bytes.fromhex(text) for name, text in aggregates.items()}
