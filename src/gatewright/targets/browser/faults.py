"""A flow's exception as a line that a person can act on."""

import re
from collections.abc import Sequence
from dataclasses import replace

from yarl import URL

from gatewright.core.browser import Write
from gatewright.core.failure import Failure
from gatewright.core.redaction import MASK
from gatewright.targets.python.faults import failure_from

# Playwright's errors quote what was to be typed, which may be a password that no request ever carried.
_TYPED = re.compile(r'(?<=\bfill\("|\btype\(").*(?="\))')
_PLAYWRIGHTS_CLASS = re.compile(r"^playwright\.[\w.]+: ")
_HELD_FIX = "`allow` it if the flow needs its reply, or end the flow there"


def flow_failure(error: BaseException, held: Sequence[Write]) -> Failure:
    """Most first flows fail waiting for the reply to a held write, such as their login."""
    failure = failure_from(error)
    message, is_playwrights = _PLAYWRIGHTS_CLASS.subn("", _TYPED.sub(MASK, failure.message))
    if is_playwrights:
        problem, _, log = message.partition("\nCall log:")
        steps = dict.fromkeys(filter(None, (line.strip("- ") for line in log.splitlines())))
        message = f"{problem.rstrip('.')}: {'; '.join(steps)}" if steps else problem
    if held:
        message += f". {held[-1].method} {URL(held[-1].url).path} was held: {_HELD_FIX}"
    return replace(failure, message=message)
