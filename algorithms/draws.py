"""Random draws as hashes of a seed and a vertex, so that they repeat on any number of workers."""

from dataclasses import dataclass, field

MASK = (1 << 63) - 1  # Keeping to 63 bits gives the same numbers compiled and in plain Python.


@dataclass(frozen=True)
class Seeded:
    seed: int = field(default=0, kw_only=True, metadata={"description": "Decides every random draw"})


def mixed(bits: int) -> int:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014), cut to 63 bits."""
    bits = (bits ^ bits >> 30) * 0x3F58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x14D049BB133111EB & MASK
    return bits ^ bits >> 31


def draw(seed: int, first: int, second: int) -> int:
    """63 random bits."""
    return mixed(mixed(mixed(seed + 0x1E3779B97F4A7C15 & MASK) + int(first) & MASK) + int(second) & MASK)


def uniform(seed: int, first: int, second: int) -> float:
    return (draw(seed, first, second) >> 10) / 2**53


def shuffled(seed: int, id: int, count: int) -> int:
    """The id's place in a random order of `count`. A Feistel network is repeated until it lands in range."""
    half = 1
    while 1 << 2 * half < count:
        half += 1
    while True:
        high, low = id >> half, id & (1 << half) - 1
        for turn in range(4):
            high, low = low, high ^ draw(seed, turn, low) & (1 << half) - 1
        id = high << half | low
        if id < count:
            return id
