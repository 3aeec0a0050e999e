"""What a browser sends: a form's fields, and numbers in an address."""

from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Path, Query, Request
from pydantic import BeforeValidator

T = TypeVar("T")

_MAX_FIELDS = 100
_LARGEST = 2**31 - 1


async def _fields(request: Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.body()).decode(), True, max_num_fields=_MAX_FIELDS))
    except ValueError:
        raise HTTPException(400, "this is not a form that these pages send") from None


Fields = Annotated[dict[str, str], Depends(_fields)]
# A form sends a field that was left empty, too.
MayBeBlank = Annotated[T | None, BeforeValidator(lambda given: given or None)]
InPath = Annotated[int, Path(ge=0, le=_LARGEST)]
InQuery = Annotated[int, Query(ge=-1, le=_LARGEST)]
