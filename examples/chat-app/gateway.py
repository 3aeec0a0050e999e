"""Routes a message to tools by rule, where a real app would ask a model."""

import re
from collections.abc import Callable
from typing import NamedTuple

import tools


class Route(NamedTuple):
    pattern: str
    service: str
    tool: Callable[..., str]


class Call(NamedTuple):
    tool: str
    service: str
    result: str


ROUTES = [
    Route(rf"\b({'|'.join(tools.CELSIUS)})\b", "forecasts", tools.weather),
    Route(r"\b(\d{1,9}) (?:USD|dollars)\b.{0,20}?\b(EUR|GBP|JPY)\b", "finance", tools.convert),
    Route(r"\b(\d{1,9}) ([-+*]) (\d{1,9})\b", "maths", tools.calculator),
    Route(r"\border #?(\d{1,9})\b", "shop", tools.order_status),
    Route(r"\b(?:balance|credits?)\b", "finance", tools.balance),
    Route(r"\b(?:human|real person)\b", "support", tools.handoff),
]


def dispatch(message, account):
    """Calls each tool that the message asks for, in the order that it asks."""
    found = [(match, route) for route in ROUTES if (match := re.search(route.pattern, message, re.I))]
    found.sort(key=lambda pair: pair[0].start())
    return [
        Call(route.tool.__name__, route.service, route.tool(account, *match.groups()))
        for match, route in found
    ]
