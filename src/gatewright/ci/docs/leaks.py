"""Secrets and private content, in code and comments too. A finding never quotes what it found."""

import re
from collections.abc import Iterator, Sequence

from gatewright.ci.docs.page import Page
from gatewright.ci.docs.report import Finding
from gatewright.core.redaction import MASK, Redactor, names_a_secret

_KNOWN_FORMATS = Redactor({})
_PLACEHOLDER = re.compile(
    r"example|your|xxxx|\*\*\*|\.\.\.|…|[<{]|\$[A-Z_(]|changeme|placeholder|redacted|dummy|[-_]here\b"
    r"|^[\w.%-]*:(?:(?:my|db)?[-_]?(?:pass(?:word|wd)?|pwd?|secret|token)|postgres|\w{1,5})$",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]{3,60})[\"'`]?\s{0,3}[:=]\s{0,3}[\"'`]?([\w+/=-]{20,})")
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]")
_KEY_BODY = re.compile(r"[A-Za-z\d+/]{40}")
_HOME = re.compile(r"(?:(?<![\w.}-])/(?:home|Users)/|\b[A-Z]:\\{1,2}Users\\{1,2})(\w[\w.-]*)[/\\]")
_ANYONE = re.compile(
    r"(?:my|your|some)?[-_]?(?:user)?[-_]?(?:name)?\d?|me|you|foo|example|alice|bob|j(?:ohn|ane)?[._]?(?:doe)?"
    r"|runner|ubuntu|node|app(?:user)?|vscode|jovyan|ec2-user|linuxbrew|shared|public|admin|dev|pi|git",
    re.IGNORECASE,
)
_NOT_FOR_OTHERS = re.compile(
    r"\b(?:CONFIDENTIAL|INTERNAL(?: USE)? ONLY|DO NOT (?:PUBLISH|DISTRIBUTE|SHARE))\b(?!`)"
)


def leaks(page: Page, private: Sequence[str]) -> Iterator[Finding]:
    words = [word.casefold() for word in private if word]
    for number, line in enumerate(page.lines, 1):
        if _holds_a_secret(line, page.lines[number : number + 4]):
            yield page.finding(number, "secret", "this looks like a credential; remove it, and revoke it")
        if any(not _ANYONE.fullmatch(name) for name in _HOME.findall(line)):
            yield page.finding(number, "private", "a path in someone's home folder; start it with ~")
        if _NOT_FOR_OTHERS.search(line):
            yield page.finding(number, "private", "this is marked as not for publication")
        if any(word in line.casefold() for word in words):
            yield page.finding(number, "private", "a word that is listed under `docs.private`")


def _holds_a_secret(line: str, following: Sequence[str]) -> bool:
    if "PRIVATE KEY-----" in line and "-----BEGIN" in line:
        return any(map(_KEY_BODY.search, [line, *following]))
    assigned = [
        value
        for name, value in _ASSIGNMENT.findall(line)
        if names_a_secret(name) and len(_RANDOM.findall(value)) > 1
    ]
    return any(not _PLACEHOLDER.search(value) for value in [*_masked_parts(line), *assigned])


def _masked_parts(line: str) -> Iterator[str]:
    """What redaction would take out of the line."""
    line = line.replace(MASK, "<>")
    first, *kept = _KNOWN_FORMATS.text(line).split(MASK)
    at = len(first)
    for piece in kept:
        end = line.find(piece, at + 1) if piece else len(line)
        yield line[at:end]
        at = end + len(piece)
