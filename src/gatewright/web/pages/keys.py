"""Which key chooses which reason code."""

from collections.abc import Sequence
from string import ascii_lowercase

# The decisions, skip, note, the last item, moving between dimensions, and their marks.
_TAKEN = "aersnljk012"


def reason_keys(reasons: Sequence[str]) -> dict[str, str]:
    """A reason's initial where that is free, else another of its letters, else any key that is left."""
    free = [key for key in ascii_lowercase + "3456789" + ",./;=" if key not in _TAKEN]
    keys: dict[str, str] = {}
    for reach in (1, max(map(len, reasons)), None):
        for reason in reasons:
            wanted = reason.lower()[:reach] if reach else free
            if reason not in keys and (key := next((each for each in wanted if each in free), None)):
                keys[reason] = key
                free.remove(key)
    return {reason: keys[reason] for reason in reasons}
