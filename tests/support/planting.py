"""Edits that leave a question the same, and edits that make it another one."""

import re
import string


def _in_a_word(text, random, edit):
    word = random.choice(list(re.finditer(r"\b[a-z]{4,}\b", text)))
    at = random.choice([at for at in range(word.start(), word.end() - 1) if text[at] != text[at + 1]])
    letter = random.choice(string.ascii_lowercase.replace(text[at], ""))
    return text[:at] + edit(text[at], text[at + 1], letter) + text[at + 2 :]


def typo(text, random):
    """A letter swapped, lost, added or replaced."""
    edits = [lambda a, b, c: b + a, lambda a, b, c: b, lambda a, b, c: a + c + b, lambda a, b, c: c + b]
    return _in_a_word(text, random, random.choice(edits))


def _replacing(pattern, replacement):
    def edit(text, random):
        found = random.choice(list(re.finditer(pattern, text)) or [None])
        return found and text[: found.start()] + replacement(found[0]) + text[found.end() :]

    return edit


SAME = {
    "case": lambda text, random: random.choice([text.upper(), text.lower(), text.title()]),
    "spacing": lambda text, random: " " + text.replace(" ", random.choice(["  ", "\n", "\xa0"])),
    "punctuation": lambda text, random: re.sub(r"[.,?!'’](?!\d)", "", text) + "!",
    "filler": lambda text, random: f"Please, {text} Thanks!",
    "typo": typo,
    "three typos": lambda text, random: typo(typo(typo(text, random), random), random),
    "lost word": _replacing(r" [a-z]{4,}\b", lambda word: ""),
}
DIFFERENT = {
    "number": _replacing(r"\d+", lambda number: str(int(number) + 1)),
    "name": _replacing(r"(?<=[a-z] )[A-Z][a-z]+\b", lambda name: name + ("o" if name[-1] == "a" else "a")),
    "negation": _replacing(r"\b(is|are|does|did|will|can) ", lambda verb: verb + "not "),
}
