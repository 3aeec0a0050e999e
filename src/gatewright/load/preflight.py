"""Before any load: is the app up, and does it take each user's requests?"""

from collections.abc import Sequence
from typing import Any, cast

import aiohttp

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.failure import Category
from gatewright.core.trial import Trial
from gatewright.load.user_steps import User
from gatewright.suite.section import Section
from gatewright.targets import Target
from gatewright.targets.http import HttpTarget
from gatewright.targets.transport import parse_url, proxy_for

_FIX = "No load was sent. Check that the app is up at this address, and that it takes the users' credentials."


async def require_health(section: Section, timeout: float) -> None:
    url = parse_url(section.value(), section.where)
    try:
        async with (
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(total=timeout), proxy=proxy_for(url)
            ) as session,
            session.get(url, allow_redirects=False) as reply,
        ):
            problem = None if 200 <= reply.status < 300 else f"HTTP {reply.status}"
    except (aiohttp.ClientError, TimeoutError) as error:
        problem = str(error) or f"no answer within {timeout:g} s"
    if problem:
        raise EvidenceError(section.where, f"the preflight failed: {section.raw} gave {problem}", _FIX)


def require_fields(target: Target, users: Sequence[User], input: Any) -> None:
    """A field that `setup` did not give is a mistake in the suite, and must not count against the app."""
    if target.provider != HttpTarget.provider:
        return
    for user in users:
        try:
            cast(HttpTarget, target).validate_as(user, input)
        except InputError as error:
            fix = f"No load was sent. The test user has these fields: {', '.join(user)}."
            raise InputError(error.where, error.problem, fix) from None


def require_answer(trial: Trial, user: int | None, where: str) -> None:
    """A poor answer is for the load to measure. This asks only that the request got through."""
    if trial.error_category not in (None, Category.NO_ANSWER, Category.TRUNCATED, Category.REFUSED):
        sender = "" if user is None else f" as user {user}"
        raise EvidenceError(where, f"the preflight request{sender} failed: {trial.error}", _FIX)
