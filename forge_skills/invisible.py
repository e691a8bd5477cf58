"""Characters that a model reads and a reviewer does not see."""

import re
import unicodedata
from collections.abc import Iterator

_CONTROLS = "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f"
# Unicode's Default_Ignorable_Code_Point, less those that only Mongolian, Khmer, shorthand and music use.
_IGNORABLE = (
    "\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffb\U000e0000-\U000e0fff"
)
_INVISIBLE = re.compile(f"[{_CONTROLS}{_IGNORABLE}]")
# A black flag, then a region's code in tag characters, as in the flag of Scotland.
_REGIONAL_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e007a]{1,4}\U000e007f")
_JOINERS = "\u200c\u200d"
_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"  # not the two overrides
_EMOJI_STYLES = "\ufe0e\ufe0f"
_NEVER_JOINED = ("LATIN", "GREEK", "CYRILLIC", "CJK", "HIRAGANA", "KATAKANA", "HANGUL", "VARIATION", "COMBINING")
_WITHOUT_SPACES = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "MONGOLIAN")  # a zero-width space parts words


def invisible_characters(text: str) -> Iterator[tuple[int, str]]:
    if not _INVISIBLE.search(text):
        return
    for number, line in enumerate(_REGIONAL_FLAG.sub("", text).split("\n"), start=1):
        if character := _first_needless(line):
            yield number, character


def first_invisible(text: str) -> str | None:
    for number, character in invisible_characters(text):
        return f"U+{ord(character):04X} on line {number}"
    return None


def spell_out(text: str) -> str:
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _first_needless(line: str) -> str | None:
    is_right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in set(line) if letter.isalpha())
    padded = f" {line} "
    for found in _INVISIBLE.finditer(padded):
        before, character, after = padded[found.start() - 1], found[0], padded[found.end()]
        if not (is_right_to_left and character in _DIRECTION_MARKS) and not _is_needed(before, character, after):
            return character
    return None


def _is_needed(before: str, character: str, after: str) -> bool:
    if character in _JOINERS:
        joins_emoji = character == "\u200d" and (_is_emoji(before) or before in _EMOJI_STYLES) and _is_emoji(after)
        return joins_emoji or _may_be_joined(before) or _may_be_joined(after)
    if character in _EMOJI_STYLES and (_is_emoji(before) or after == "\u20e3"):  # the second is a keycap
        return True
    if _name(character).startswith("VARIATION"):
        return _name(before).startswith(("CJK", "MYANMAR")) or (_is_emoji(before) and character <= "\ufe02")
    return character in "\u200b\u180e" and any(_name(each).startswith(_WITHOUT_SPACES) for each in (before, after))


def _is_emoji(character: str) -> bool:
    """Any symbol, since this Python's tables may be older than the emoji."""
    category = unicodedata.category(character)
    is_symbol = not character.isascii() and category[0] in "SP"
    return is_symbol or character == "ℹ" or "\U0001f000" <= character <= "\U0001faff"


def _may_be_joined(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM" and not _name(character).startswith(_NEVER_JOINED)


def _name(character: str) -> str:
    return unicodedata.name(character, "")


def described(character: str) -> str:
    return f"U+{ord(character):04X} ({_name(character).lower() or 'a control character'})"
