"""The text that a spreadsheet shows for a cell's value, under its number format."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Any

# Excel shows its built-in date formats in the reader's locale, so the file does not say how they look.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+|\.0+|.', re.I | re.S)
_DIGITS = re.compile(r"([#0?,]*)(?:\.([#0?]*))?(,*)(?:e\+(0+))?", re.I)
_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_DAY_ZERO = datetime(1899, 12, 30)
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


class UnknownFormatError(Exception):
    """Such as fractions and conditions."""


def shown_text(value: Any, number_format: str) -> str:
    if isinstance(value, str):
        text = _CONTROL.sub(lambda escape: chr(int(escape[1], 16)), value) if "_x00" in value else value
        return text.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date | time | timedelta):
        return _moment(value, _sections(_LOCAL_DATES.get(number_format, number_format))[0])
    # A spreadsheet keeps 15 digits, which is why it shows 0.1 + 0.2 as 0.3.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if number_format in ("General", "@"):
        return f"{number:f}"
    sections = _sections(number_format)
    if number < 0 and len(sections) > 1:
        return _number(-number, sections[1])
    text = _number(abs(number), sections[2 if number == 0 and len(sections) > 2 else 0])
    return f"-{text}" if number < 0 and re.search("[1-9]", text) else text


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[list[str]]:
    """The tokens for positive numbers, negative numbers and zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token.startswith(("[<", "[>", "[=")):
            raise UnknownFormatError
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    """Padding and colours are nothing, and `[$€-407]` is its currency sign."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\':
        return token[1:].removesuffix('"') if token[0] == '"' else token[1]
    return "" if token[0] in "[_*" else token


def _number(number: Decimal, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if re.match(r"[#0?]|\.0|e[+-]", token, re.I)]
    number *= 100 ** tokens.count("%")
    if not places:
        return "".join(
            f"{number:f}" if each.lower() == "general" else _literal(each) for each in tokens
        ).strip()
    first, end = places[0], places[-1] + 1
    first -= tokens[first - 1 : first] == ["."]
    while tokens[end : end + 1] == [","]:
        end += 1
    digits = _digits(number, tokens[first:end])
    return "".join([*map(_literal, tokens[:first]), digits, *map(_literal, tokens[end:])]).strip()


def _digits(number: Decimal, tokens: list[str]) -> str:
    if not (pattern := _DIGITS.fullmatch("".join(tokens))):
        return _masked(number, tokens)
    whole, decimals, commas, exponent = pattern.groups("")
    # Each comma at the end divides by a thousand.
    number = number.scaleb(-3 * (len(commas) + len(whole) - len(whole := whole.rstrip(","))))
    if exponent and len(whole) != 1:
        raise UnknownFormatError
    power = Context(len(decimals) + 1, ROUND_HALF_UP).plus(number).adjusted() if exponent and number else 0
    rounded = _EXACT.quantize(number.scaleb(-power), Decimal(1).scaleb(-len(decimals)))
    before, _, after = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    text = before.lstrip("0").zfill(whole.count("0"))
    if decimals:
        text += "." + after.rstrip("0").ljust(decimals.count("0"), "0")
    return f"{text}E{power:+0{len(exponent) + 1}}" if exponent else text


def _masked(number: Decimal, tokens: list[str]) -> str:
    """Digits with marks between them, as in 000-00-0000."""
    if any(token[0] in "./?,eE" for token in tokens):
        raise UnknownFormatError
    digits = list(f"{_EXACT.quantize(number, Decimal(1)):f}")
    parts = [
        (digits.pop() if digits else token.strip("#")) if token in ("0", "#") else _literal(token)
        for token in reversed(tokens)
    ]
    return "".join([*digits, *reversed(parts)])


def _moment(value: date | time | timedelta, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    if codes == ["general"]:
        return str(value)
    if isinstance(value, timedelta):
        at = _DAY_ZERO + value
    elif isinstance(value, time):
        at = datetime.combine(_DAY_ZERO, value)
    else:
        at = value if isinstance(value, datetime) else datetime.combine(value, time())
    if not any(code.startswith(".0") for code in codes):
        at = (at + timedelta(milliseconds=500)).replace(microsecond=0)
    fields = _fields(at, twelve_hours="am/pm" in codes)
    units = [(index, code.strip("[")[0]) for index, code in enumerate(codes) if re.match(r"\[?[ymdhs]", code)]
    parts = [fields.get(code, _literal(token)) for code, token in zip(codes, tokens, strict=True)]
    # An `m` after hours or before seconds is minutes.
    for position, (index, _) in enumerate(units):
        before, after = units[position - 1 : position], units[position + 1 : position + 2]
        timed = any(unit == "h" for _, unit in before) or any(unit == "s" for _, unit in after)
        if codes[index] in ("m", "mm") and timed:
            parts[index] = str(at.minute).zfill(len(codes[index]))
    return "".join(parts).strip()


def _fields(at: datetime, *, twelve_hours: bool) -> dict[str, str]:
    month, day = _MONTHS.split()[at.month - 1], _DAYS.split()[at.weekday()]
    hour, seconds = (at.hour % 12 or 12) if twelve_hours else at.hour, int((at - _DAY_ZERO).total_seconds())
    numbers = {"m": at.month, "d": at.day, "h": hour, "s": at.second}
    elapsed = {"h": seconds // 3600, "m": seconds // 60, "s": seconds}
    return {
        **{code * width: f"{number:0{width}}" for code, number in numbers.items() for width in (1, 2)},
        **{f"[{code * width}]": f"{number:0{width}}" for code, number in elapsed.items() for width in (1, 2)},
        **{f".{'0' * width}": f".{at.microsecond:06}"[: width + 1] for width in (1, 2, 3)},
        "yy": f"{at.year % 100:02}",
        "yyyy": str(at.year),
        "am/pm": "AM" if at.hour < 12 else "PM",
        "mmm": month[:3],
        "mmmm": month,
        "mmmmm": month[0],
        "ddd": day[:3],
        "dddd": day,
    }
