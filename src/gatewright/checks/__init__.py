"""How answers are scored. A module for each kind; `Criterion` adds the options that all kinds share."""

from gatewright.checks.base import Check, CheckSettings, ModelCheck, Score, Unscored
from gatewright.checks.checklist import Checklist
from gatewright.checks.criterion import CHECK_KINDS, Criterion

__all__ = [
    "CHECK_KINDS",
    "Check",
    "CheckSettings",
    "Checklist",
    "Criterion",
    "ModelCheck",
    "Score",
    "Unscored",
]
