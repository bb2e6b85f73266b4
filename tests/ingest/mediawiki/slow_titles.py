"""MediaWiki's rules for titles, one step after another. It shares no code with the product."""

import re
import unicodedata
from html.entities import html5
from urllib.parse import unquote

BLANKS = " _\u00a0\u1680\u180e\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e"


def character(entity):
    name = entity[1]
    if name[0] != "#":
        return html5.get(f"{name};", entity[0])
    return chr(int(name[2:], 16) if name[1] in "xX" else int(name[1:]))


def title(target, namespaces=(), own_prefixes=(), language="en", first_letter=True):
    """The title of the article that a link's target names, or "" if no article can have it."""
    if target.lstrip(" ").lower().startswith(("http://", "https://", "//", "news:", "mailto:")):
        return ""
    text = re.sub(r"&(#[0-9]+|#[xX][0-9a-fA-F]+|[a-zA-Z0-9]+);", character, unquote(target))
    text = unicodedata.normalize("NFC", text)
    if any(unicodedata.category(letter) == "Cc" or letter == "\ufffd" for letter in text):
        return ""
    text = "".join(" " if letter in BLANKS else letter for letter in text if letter not in MARKS)
    text = " ".join(filter(None, text.split(" "))).removeprefix(":").lstrip(" ")
    while ":" in text:
        prefix, rest = text.split(":", 1)
        if prefix.strip(" ").lower() in namespaces:
            return ""
        if prefix.strip(" ").lower() not in own_prefixes:
            break
        text = rest.lstrip(" ")
    text = text.split("#")[0].strip(" ")
    if not text or len(text.encode()) > 255 or text[0] == ":" or set(text) & set("<>[]{}|"):
        return ""
    if re.search(r"%[0-9a-fA-F]{2}|&[a-zA-Z0-9\x80-\U0010ffff]+;|~~~", text) or {".", ".."} & {
        *text.split("/")
    }:
        return ""
    if not first_letter or text[0] == "ß":
        return text
    return ("İ" if (language, text[0]) == ("tr", "i") else text[0].title()) + text[1:]
