"""Lets a command of the user's choice mend failed tests, and keeps its work only if that is proven."""

from gatewright.ci.repair.attempt import repair

__all__ = ["repair"]
