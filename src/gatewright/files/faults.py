"""What a reader does with a bad row: stop at it, or hand it over and read on."""

from collections.abc import Callable
from typing import NoReturn

from gatewright.core.errors import InputError

OnFault = Callable[[InputError], None]


def refuse(fault: InputError) -> NoReturn:
    raise fault from None
