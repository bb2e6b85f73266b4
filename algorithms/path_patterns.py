"""Turns a pattern of labels into the automaton of Glushkov (1961), which has no epsilon transitions.

State 0 is the start, and state i is "the i-th label of the pattern has just been followed". A set of states
is the bits of an int.
"""

import re
from typing import NamedTuple

from pregel import BadParameter

MAX_LABELS = 62
TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[^\s/|*+?()^'"]+|\S""")


class Part(NamedTuple):
    """Part of a pattern: the states at which it can begin and end, and whether it matches no edges at all."""

    first: int
    last: int
    may_be_empty: bool


class Automaton:
    """`|` binds loosest, then `/`, then `^`, and then `*`, `+` and `?`, as in SPARQL's property paths."""

    def __init__(self, pattern: str) -> None:
        self.labels, self.following, self.backward = [""], [0], 0
        self._tokens = TOKEN.findall(pattern)[::-1]
        if self._tokens.count("(") > MAX_LABELS:
            raise BadParameter(f"it can have at most {MAX_LABELS} pairs of brackets", "pattern")
        whole = self._concatenate(Part(1, 1, False), self._alternatives(False))
        if self._tokens:
            raise BadParameter(f"it has {self._tokens[-1]!r} where / or | belongs", "pattern")
        self.accepting = whole.last

    def _alternatives(self, backward: bool) -> Part:
        part = self._sequence(backward)
        while self._takes("|"):
            other = self._sequence(backward)
            part = Part(
                part.first | other.first, part.last | other.last, part.may_be_empty or other.may_be_empty
            )
        return part

    def _sequence(self, backward: bool) -> Part:
        part = self._repeated(backward)
        while self._takes("/"):
            other = self._repeated(backward)
            part = self._concatenate(other, part) if backward else self._concatenate(part, other)
        return part

    def _repeated(self, backward: bool) -> Part:
        while self._takes("^"):
            backward = not backward
        part = self._atom(backward)
        while mark := self._takes("*", "+", "?"):
            if mark != "?":
                self._concatenate(part, part)
            part = part._replace(may_be_empty=part.may_be_empty or mark != "+")
        return part

    def _atom(self, backward: bool) -> Part:
        if self._takes("("):
            part = self._alternatives(backward)
            if not self._takes(")"):
                raise BadParameter("it lacks a closing bracket", "pattern")
            return part
        if not self._tokens or self._tokens[-1] in list("/|*+?)'\""):
            found = f"has {self._tokens[-1]!r}" if self._tokens else "ends"
            raise BadParameter(f"it {found} where a label belongs", "pattern")
        if len(self.labels) > MAX_LABELS:
            raise BadParameter(f"it can have at most {MAX_LABELS} labels", "pattern")
        label, state = self._tokens.pop(), 1 << len(self.labels)
        self.labels.append(label[1:-1] if label[0] in "'\"" else label)
        self.following.append(0)
        self.backward |= state * backward
        return Part(state, state, False)

    def _concatenate(self, a: Part, b: Part) -> Part:
        for state in range(len(self.following)):
            self.following[state] |= b.first * (a.last >> state & 1)
        first, last = a.first | b.first * a.may_be_empty, b.last | a.last * b.may_be_empty
        return Part(first, last, a.may_be_empty and b.may_be_empty)

    def _takes(self, *marks: str) -> str | None:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in marks else None
