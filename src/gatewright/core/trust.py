"""How far a judge may be relied on, from how well it agrees with people."""

from enum import StrEnum


class Trust(StrEnum):
    REJECT_JUDGE = "REJECT_JUDGE"
    ANNOTATE_ONLY = "ANNOTATE_ONLY"
    TRUST = "TRUST"
