"""The ten commonest words of some text files: python examples/word_count.py FILE..."""

import fileinput
import heapq
import re
from collections.abc import Iterable, Iterator

from pregel.mapreduce import map_reduce


def words(line: str) -> Iterator[tuple[str, int]]:
    for word in re.findall(r"\w+", line.lower()):
        yield word, 1


def total(word: str, counts: list[int]) -> int:
    return sum(counts)


def word_count(lines: Iterable[str]) -> Iterator[tuple[str, int]]:
    return map_reduce(lines, words, total, combiner=total)


if __name__ == "__main__":
    with fileinput.input(encoding="utf-8-sig") as text:
        counts = word_count(text)
        for word, count in heapq.nsmallest(10, counts, key=lambda pair: (-pair[1], pair[0])):
            print(word, count, sep="\t")
