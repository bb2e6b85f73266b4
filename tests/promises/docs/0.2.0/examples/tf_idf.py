"""Scores each word in each line of some text files: python examples/tf_idf.py FILE...

tf is the word's share of the line's words, and idf = log(lines / lines with the word).
"""

import collections
import fileinput
import math
import re
from collections.abc import Iterator, Sequence

from pregel.mapreduce import map_reduce


def frequencies(numbered: tuple[int, str]) -> Iterator[tuple[str, tuple[int, float]]]:
    number, line = numbered
    words = re.findall(r"\w+", line.lower())
    for word, count in collections.Counter(words).items():
        yield word, (number, count / len(words))


def tf_idf(lines: Sequence[str]) -> Iterator[tuple[str, dict[int, float]]]:
    """Yields each word with its score in each line that has it. Lines count from 1."""
    total = len(lines)

    def scores(word: str, found: list[tuple[int, float]]) -> dict[int, float]:
        return {number: tf * math.log(total / len(found)) for number, tf in found}

    return map_reduce(enumerate(lines, 1), frequencies, scores)


if __name__ == "__main__":
    with fileinput.input(encoding="utf-8-sig") as text:
        for word, by_line in tf_idf(list(text)):
            for number, score in by_line.items():
                print(word, number, score, sep="\t")
