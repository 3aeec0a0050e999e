"""One attempt, which ends in an answer or a failure whatever the target does."""

import asyncio

from gatewright.core.answer import Answer
from gatewright.core.errors import EvidenceError, described
from gatewright.core.failure import Category, Failure
from gatewright.targets import Request, Target


async def attempt_within(seconds: float, target: Target, request: Request) -> Answer | Failure:
    try:
        async with asyncio.timeout(None if target.own_deadline else seconds):
            return await target.attempt(request)
    except TimeoutError:
        return Failure(target.on_timeout, f"no answer within {seconds:g} s")
    except EvidenceError:  # our own trouble, which must not score against the target
        raise
    except Exception as error:  # a fault in one attempt must not end the others
        return Failure(Category.APP_ERROR, described(error))
