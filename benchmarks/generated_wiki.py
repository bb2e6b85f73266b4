"""A wiki in English Wikipedia's proportions, in which every fact is a function of a page's number.

Nothing is stored, so any range of pages can be written, or gone through again to check an answer, by itself.
Pages are numbered from 0, in groups of 65. The numbers after the last page stand for titles without a page.
"""

import numba
import numpy as np

ENGLISH_GROUPS = 1_000_000
GROUP, ARTICLES, REDIRECTS = 65, 7, 11  # A group begins with its articles, and its redirects follow.
CATEGORY_PAGES = 2  # These end a group.
LINKS_PER_GROUP = 1600
TITLES_PER_PAGE = 2  # `linktarget` has as many missing titles as pages.
MOST_ROWS = 1024  # for one page, in any table
CATEGORY_NAMESPACE = 14
NOWHERE = -1

_ISLAND = 500  # In the last of this many groups, the articles link only to each other.
_ZIPF_OFFSET = 64  # The title of rank r draws links about in proportion to 1 / (r + offset).
_PRIME = 2_147_483_647  # To multiply by it permutes the remainders of any smaller number.
_ARTICLE_LINKS, _OTHER_LINKS = 103, 18.5  # on average
_ARTICLE_CATEGORIES, _OTHER_CATEGORIES = 10, 2.77
_SYLLABLES = np.array(
    [list(f"{first}{second}".encode()) for first in "bdfgklmnprstvz" for second in "aeiou"], np.uint8
)
_ENDINGS = [ending.encode() for ending in ("", "", "", " of the north", " (1999 film)", "'s café", ", Ohio")]
_ENDING_BYTES = np.array([list(ending.ljust(16, b"\0")) for ending in _ENDINGS], np.uint8)
_LENGTH, _LINK_COUNT, _CATEGORY_COUNT, _REDIRECT, _TITLE, _LINKS = range(6)  # streams of random numbers

compiled = numba.njit(nogil=True, error_model="numpy")


@compiled
def chance(number, stream):
    """63 random bits, by SplitMix64."""
    bits = np.uint64(number * 4 * MOST_ROWS + stream + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))


@compiled
def is_article(page):
    return page % GROUP < ARTICLES


@compiled
def is_redirect(page):
    return ARTICLES <= page % GROUP < ARTICLES + REDIRECTS


@compiled
def namespace(title):
    place = title % GROUP
    if place < ARTICLES + REDIRECTS:
        return 0
    return CATEGORY_NAMESPACE if place >= GROUP - CATEGORY_PAGES else 1 + place % 11


@compiled
def page_id(page):
    """Deleted pages leave gaps."""
    return 1 + page + page // 4


@compiled
def length(page):
    return chance(page, _LENGTH) % 20_000


@compiled
def target_id(title, groups):
    """A title's id in `linktarget`, which has nothing to do with its page's id."""
    return 1 + np.int64(np.uint64(title * _PRIME) % np.uint64(groups * GROUP * TITLES_PER_PAGE))


def inverse_of_target_ids(groups: int) -> int:
    """The factor that leads back from `target_id`."""
    return pow(_PRIME, -1, groups * GROUP * TITLES_PER_PAGE)


@compiled
def spell(title, out, at):
    """Writes a title, which no other number has, and gives the offset after it."""
    start, rest, base = at, title * _PRIME % len(_SYLLABLES) ** 5, len(_SYLLABLES)
    bits = chance(title, _TITLE)
    for place in range(5 + bits % 3):
        syllable = rest % base if place < 5 else (bits >> 8 * place) % base
        if place == 3:
            out[at] = ord(" ")
            at += 1
        out[at], out[at + 1] = _SYLLABLES[syllable, 0], _SYLLABLES[syllable, 1]
        at, rest = at + 2, rest // base
    out[start] -= ord("a") - ord("A")
    ending, index = (bits >> 8) % len(_ENDING_BYTES), 0
    while _ENDING_BYTES[ending, index]:
        out[at + index] = _ENDING_BYTES[ending, index]
        index += 1
    return at + index


@compiled
def redirect_target(page):
    """Most lead to an article. Some lead to a redirect, which makes chains and loops, or to a talk page."""
    bits, first = chance(page, _REDIRECT), page - page % GROUP
    kind, bits = bits % 100, bits // 100
    if kind < 5:
        return first + ARTICLES + bits % REDIRECTS
    return first + ARTICLES + REDIRECTS if kind == 5 else first + bits % ARTICLES


@compiled
def octaves_of(groups):
    """How often the number of ranks doubles before they cover all the groups."""
    return int(np.log2(groups / _ZIPF_OFFSET + 1)) + 1


@compiled
def _popular_group(bits, groups, octaves):
    """Each doubling of the rank is as likely as any other. It takes the lowest 40 bits."""
    span = _ZIPF_OFFSET << ((bits & 0xFF) * octaves >> 8)
    rank = span + (bits >> 8 & span - 1) - _ZIPF_OFFSET
    group = np.int64(np.uint64(rank * _PRIME) % np.uint64(groups))
    return group - (group % _ISLAND == _ISLAND - 1)


@compiled
def _skewed(bits, mean):
    """A product of two uniform numbers, so most are small and some are four times the mean."""
    return int((bits & 0xFFFF) * (bits >> 16 & 0xFFFF) / 2**30 * mean + 0.5)


@compiled
def links(page, groups, octaves, out):
    """Writes the titles that a page links to, and gives their count."""
    if is_redirect(page):
        out[0] = redirect_target(page)
        return 1
    count = _skewed(chance(page, _LINK_COUNT), _ARTICLE_LINKS if is_article(page) else _OTHER_LINKS)
    on_island = page // GROUP % _ISLAND == _ISLAND - 1
    for link in range(count):
        bits = chance(page, _LINKS + link)
        kind, place = bits >> 40 & 0x7F, bits >> 47
        if on_island:
            out[link] = page - page % GROUP + place % GROUP
        elif kind < 12:  # a missing title, of any namespace
            out[link] = groups * GROUP + ((bits & 0xFFFFFFFF) * groups * GROUP >> 32)
        else:
            place = ARTICLES + place % REDIRECTS if kind < 26 else place % ARTICLES
            out[link] = _popular_group(bits, groups, octaves) * GROUP + place
    return count


@compiled
def categories(page, groups, octaves, out):
    """Writes the titles of a page's categories, and gives their count. One may come twice."""
    mean = _ARTICLE_CATEGORIES if is_article(page) else 0 if is_redirect(page) else _OTHER_CATEGORIES
    count = _skewed(chance(page, _CATEGORY_COUNT), mean)
    for index in range(count):
        bits = chance(page, _LINKS + MOST_ROWS + index)
        out[index] = (_popular_group(bits, groups, octaves) + 1) * GROUP - 1 - (bits >> 40) % CATEGORY_PAGES
    return count
