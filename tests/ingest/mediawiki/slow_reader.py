"""The obvious way to find links, against which the compiled scanner is held."""

import re

OPAQUE = (
    "nowiki|pre|math|chem|ce|syntaxhighlight|source|score|timeline|hiero|graph|templatedata|templatestyles"
    "|charinsert|inputbox|categorytree|section|mapframe|maplink"
)
SCANNED = "ref|references|gallery|poem|imagemap|indicator"
FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
CONSTRUCT = re.compile(
    rf"<!--.*?(?:-->|\Z)|<({OPAQUE}|{SCANNED}|includeonly|/?noinclude|/?onlyinclude)(?=\s|>|/>)[^>]*>", FLAGS
)
LINK = re.compile(r"([^<>\[\]{}|\x00-\x1f\x7f]+)(?:\|.+?)?\]\]", re.DOTALL)


def targets(text):
    cleaned, found = "", []
    while match := CONSTRUCT.search(text):
        cleaned, text = cleaned + text[: match.start()], text[match.end() :]
        name = (match[1] or "").lower()
        if not name or name.endswith("include"):
            continue
        closing = re.search("" if match[0].endswith("/>") else rf"</{name}\s*>", text, FLAGS)
        if name == "includeonly":
            text = text[closing.end() :] if closing else ""
        elif not closing:
            cleaned += match[0]
        else:
            if name in SCANNED.split("|"):
                found += targets(text[: closing.start()])
            cleaned, text = cleaned + "\x7f", text[closing.end() :]
    parts = (cleaned + text).split("[[")[1:]
    return found + [link[1] for link in map(LINK.match, parts) if link]
