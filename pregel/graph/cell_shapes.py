"""Patterns for text that looks like a number, a date or a missing value, in the notation of any country.

They only recognise such text. `edgelist/notations.py` reads it, and is stricter.
"""

import re

from pregel.graph.spreadsheets import ERRORS

MISSING = re.compile(
    r"(?i)|[-+]?(nan|inf|infinity)|nat?|n/a|null|none|\\N|" + "|".join(map(re.escape, ERRORS))
)
NUMERIC = re.compile(r"[-+(]?[$€£¥]?\s?[-+]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\)?\s?[$€£¥%]?")
DATE = re.compile(
    r"(\d{4}[-/]\d\d?|\d{4}[-./](\d\d?|[A-Za-z]{3})[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d\d(\d\d)?"
    r"|\d\d?[-./ ][A-Za-z]{3,9}[-./ ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})([T ]\d\d?:.*)?|\d\d?:\d\d(:\d\d.*)?"
)
