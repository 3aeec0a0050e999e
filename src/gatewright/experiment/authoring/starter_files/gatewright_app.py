"""Two versions of a ticket router. Put calls to your own app in their place."""

import re

CUES = {
    "billing": ("invoice", "refund", "charge", "pay", "card", "receipt", "price", "bill"),
    "delivery": ("parcel", "deliver", "ship", "track", "arriv", "courier", "package", "box"),
    "account": ("password", "login", "log", "sign", "email", "profile", "account", "user"),
}


def route_v1(ticket: str) -> str:
    """The first team whose cue is one of the ticket's words."""
    words = ticket.split()
    return next((team for team, cues in CUES.items() if set(cues) & set(words)), "account")


def route_v2(ticket: str) -> str:
    """The team with the most words that start with one of its cues, in any letter case."""
    words = re.findall(r"\w+", ticket.lower())
    return max(CUES, key=lambda team: sum(word.startswith(CUES[team]) for word in words))
