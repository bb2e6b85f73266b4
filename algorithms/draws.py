"""Random draws as hashes of a seed and of `vertex.hash_of`.

They are the same on any number of workers, and a vertex keeps its draws when other vertices are added.
"""

from dataclasses import dataclass, field

MASK = (1 << 63) - 1  # Keeping to 63 bits gives the same numbers compiled and in plain Python.


@dataclass(frozen=True)
class Seeded:
    seed: int = field(default=0, kw_only=True, metadata={"description": "The seed of all random choices"})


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
