"""The fastest DuckDB queries that we could write for the part `patterns`.

They read `pay(source, target, day, amount)`, which is sorted by source and day, and `link(source, target)`,
which has each undirected edge once. Whatever else a query needs, it builds while it is timed.

Each query is written for its joins to run in the order given, with the hash table on the right-hand side.
DuckDB's own choice of order was up to 40% slower, so `SETTINGS` turns it off.
"""

from string import ascii_lowercase

SETTINGS = {
    "disabled_optimizers": "join_order,build_side_probe_side",
    "preserve_insertion_order": False,
    "memory_limit": "6GB",
}
DAYS = 365
MIDYEAR = DAYS // 2
WINDOW = 50  # the days within which the two payments of a fan lie

# A bitmap of the vertices of highest degree has this many 64-bit words. We tried 4 to 64.
TRIANGLE_WORDS, CLIQUE_WORDS = 16, 4


def rings(length: int) -> str:
    """Rings in time order, found by joining a ring's early payments to its late ones.

    If the middle payment is in the first half of the year, so are all before it. Otherwise all after it are
    in the second half. Either way, one side of the join comes from half of the table, and has few paths.

    Slower were one such join over the whole year (by 7% for four payments, and about 45% for three and five),
    a chain of joins, and the two ends of a path packed into one key.
    """
    longer, shorter = (length + 1) // 2, length // 2
    early = _paths(longer, f"day < {MIDYEAR}"), _paths(shorter)
    if length % 2:
        late = _paths(shorter), _paths(longer, f"day >= {MIDYEAR}")
    else:
        late = f"(FROM {_paths(longer)} WHERE last_day >= {MIDYEAR})", _paths(shorter, f"day > {MIDYEAR}")

    # The hash table holds the side with fewer rows. For a ring of three, that is the single payment.
    halves = (
        _closed(*early, longer, shorter, hashes_head=length > 3),
        _closed(*late, shorter, longer, hashes_head=length == 3),
    )
    names = ", ".join(ascii_lowercase[:length])

    # OFFSET keeps DuckDB from testing every open path for a repeated account, which takes longer.
    return f"""
        WITH ring({names}) AS ({" UNION ALL ".join(halves)} OFFSET 0)
        FROM ring WHERE list_unique([{names}]) = {length}"""


def _paths(length: int, condition: str = "true") -> str:
    """Paths in time order, of payments that meet the condition. `payer0` is where a path begins."""
    payments = f"(FROM pay WHERE {condition})"
    payers = ", ".join(f"p{step}.source AS payer{step}" for step in range(length))
    joins = " ".join(
        f"JOIN {payments} p{step} ON p{step - 1}.target = p{step}.source AND p{step - 1}.day < p{step}.day"
        for step in range(1, length)
    )
    return f"""(
        SELECT {payers}, p{length - 1}.target AS payee, p0.day AS first_day, p{length - 1}.day AS last_day
        FROM {payments} p0 {joins})"""


def _closed(head: str, tail: str, head_length: int, tail_length: int, hashes_head: bool) -> str:
    """The payers of the rings that are a path of `head` and then a path of `tail`."""
    payers = [f"head.payer{step}" for step in range(head_length)]
    payers += [f"tail.payer{step}" for step in range(tail_length)]
    sides = f"{tail} tail JOIN {head} head" if hashes_head else f"{head} head JOIN {tail} tail"
    return f"""
        SELECT {", ".join(payers)} FROM {sides}
        ON head.payee = tail.payer0 AND tail.payee = head.payer0 AND head.last_day < tail.first_day"""


def _bitmaps(words: int) -> str:
    """Numbers the vertices by falling degree, and points each edge at its end of higher degree.

    `sparse` has the words of each vertex's bitmap of out-neighbours that are not zero. `dense` has the first
    few words as columns, and those hold most of the bits.
    """
    columns = (f"bit_or(if(word = {word}, bits, 0::UBIGINT)) AS word{word}" for word in range(words))
    return f"""
        ranked AS MATERIALIZED (
            SELECT vertex, (row_number() OVER (ORDER BY count(*) DESC) - 1)::INTEGER AS rank
            FROM (SELECT source AS vertex FROM link UNION ALL SELECT target FROM link) GROUP BY vertex),
        oriented AS MATERIALIZED (
            SELECT greatest(s.rank, t.rank) AS a, least(s.rank, t.rank) AS b
            FROM link JOIN ranked s ON s.vertex = source JOIN ranked t ON t.vertex = target),
        sparse AS MATERIALIZED (
            SELECT a AS vertex, (b >> 6)::SMALLINT AS word, bit_or(1::UBIGINT << (b & 63)::UBIGINT) AS bits
            FROM oriented GROUP BY ALL),
        dense AS MATERIALIZED (
            SELECT vertex, {", ".join(columns)} FROM sparse WHERE word < {words} GROUP BY vertex)"""


def _common_bits(words: int, *tables: str) -> str:
    """How many bits are set in all of these rows of `dense`."""
    return " + ".join(
        f"bit_count({' & '.join(f'{table}.word{word}' for table in tables)})::SMALLINT"
        for word in range(words)
    )


def triangles(words: int = TRIANGLE_WORDS) -> str:
    """Counts the common out-neighbours of each edge's ends, 64 at a time.

    Slower were `sparse` alone (2 times), three joins of the oriented edges (7 times), and `list_intersect`
    (over 20 times).
    """
    return f"""
        WITH {_bitmaps(words)},
        rest AS MATERIALIZED (FROM sparse WHERE word >= {words})
        SELECT (
            SELECT sum({_common_bits(words, "x", "y")})
            FROM oriented JOIN dense x ON x.vertex = a JOIN dense y ON y.vertex = b
        ) + (
            SELECT coalesce(sum(bit_count(x.bits & y.bits)), 0)
            FROM (FROM oriented WHERE b >= {64 * words})
            JOIN rest y ON y.vertex = b JOIN rest x ON x.vertex = a AND x.word = y.word)"""


def four_cliques(words: int = CLIQUE_WORDS) -> str:
    """Lists the triangles from the bitmaps, and counts the common out-neighbours of each one's corners.

    Bitmaps over each vertex's own neighbours took 2.5 times as long. Joining pairs of triangles was slower
    still, and `list_intersect` by far the slowest.
    """
    return f"""
        WITH {_bitmaps(words)},
        common AS MATERIALIZED (
            SELECT a, b, x.word, x.bits & y.bits AS bits
            FROM oriented JOIN sparse y ON y.vertex = b JOIN sparse x ON x.vertex = a AND x.word = y.word
            WHERE x.bits & y.bits <> 0),
        ones AS (
            SELECT quarter::INTEGER AS quarter, list(place::SMALLINT) AS places
            FROM range(65536) quarters(quarter), range(16) places(place)
            WHERE (quarter >> place) & 1 = 1 GROUP BY ALL),
        triangle AS MATERIALIZED (
            SELECT a, b, base + unnest(places) AS c
            FROM (
                SELECT a, b, 64 * word::INTEGER + shift AS base,
                    ((bits >> shift::UBIGINT) & 65535)::INTEGER AS quarter
                FROM common, (VALUES (0), (16), (32), (48)) shifts(shift)
            ) JOIN ones USING (quarter))
        SELECT (
            SELECT sum({_common_bits(words, "x", "y", "z")})
            FROM triangle
            JOIN dense x ON x.vertex = a JOIN dense y ON y.vertex = b JOIN dense z ON z.vertex = c
        ) + (
            SELECT coalesce(sum(bit_count(common.bits & z.bits)), 0)
            FROM (FROM triangle WHERE c >= {64 * words})
            JOIN (FROM common WHERE word >= {words}) common USING (a, b)
            JOIN (FROM sparse WHERE word >= {words}) z ON z.vertex = c AND z.word = common.word)"""


# Unnesting a list of each account's payments was slower than this join.
OPEN_PATH = """
    SELECT x.source AS a, x.target AS b, y.target AS c, x.amount, y.day
    FROM (FROM pay WHERE amount >= 100 AND source <> target) x
    JOIN (FROM pay WHERE source <> target) y
    ON x.target = y.source AND x.day < y.day AND x.source <> y.target"""

# The later payment lies in the earlier one's period of `WINDOW` days, or in the next. With the period in the
# join's key, far fewer pairs are compared than with the account alone.
FAN = f"""
    SELECT x.source AS a, x.target AS b, y.target AS c, x.amount, y.day
    FROM (
        SELECT *, day // {WINDOW} + later AS period
        FROM pay, (VALUES (0::SMALLINT), (1::SMALLINT)) steps(later)
        WHERE amount >= 100 AND source <> target) x
    JOIN (SELECT *, day // {WINDOW} AS period FROM pay WHERE source <> target) y
    ON x.source = y.source AND x.period = y.period
        AND x.day < y.day AND y.day <= x.day + {WINDOW} AND x.target <> y.target"""


def count_of_fans(days: int) -> str:
    """Counts the ordered pairs of payments from one account to two others. This check is not timed."""
    return f"""
        SELECT count(*) FROM pay x JOIN pay y ON x.source = y.source
        WHERE abs(x.day - y.day) <= {days}
            AND x.target <> y.target AND x.source NOT IN (x.target, y.target)"""
