"""AWS regions, credentials and signatures. botocore is imported only when requests must be signed."""

import asyncio
import os
import re
from typing import Any

from yarl import URL

from gatewright.core.errors import InputError
from gatewright.core.extras import require_extra
from gatewright.core.failure import Category, Failure
from gatewright.suite.environment import Environment
from gatewright.targets.providers.endpoint import require_header_safe

_REGION = re.compile(r"[a-z]+(?:-[a-z]+)+-\d+")
_ANY_REGION = "us-east-1"


def bedrock_access(
    url: URL | None, region: str | None, where: str, environment: Environment, *, signed: bool
) -> tuple[URL, "Signer | None"]:
    """A `url` of the user's own, such as a gateway, may need neither a region nor credentials."""
    if environment.offline:
        return url or _regional(region if region and _REGION.fullmatch(region) else _ANY_REGION), None
    in_host = _REGION.search(url.host or "") if url else None
    region = region or (in_host and in_host[0]) or os.environ.get("AWS_REGION")
    region = region or os.environ.get("AWS_DEFAULT_REGION")
    credentials = None
    if signed:
        credentials, configured = _from_botocore(where)
        region = region or configured
        if not (credentials or url):
            fix = "Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            raise InputError(where, "no AWS credentials were found", fix)
    if not (region or url):
        raise InputError(where, "the AWS region is not known", "Give a `region`, or set AWS_REGION.")
    region = region or _ANY_REGION
    if not _REGION.fullmatch(region):
        raise InputError(where, f"{region!r} is not an AWS region", "Write it as in us-east-1.")
    return url or _regional(region), credentials and Signer(credentials, region, environment, where)


def _regional(region: str) -> URL:
    return URL(f"https://bedrock-runtime.{region}.amazonaws.com")


def _from_botocore(where: str) -> tuple[Any, str | None]:
    require_extra("botocore", "bedrock", where)
    from botocore.session import get_session  # type: ignore[import-untyped]

    try:
        session = get_session()
        if credentials := session.get_credentials():
            credentials.get_frozen_credentials()
        return credentials, session.get_config_variable("region")
    except Exception as error:  # the chain reads files and runs programs, which fail in their own ways
        raise InputError(
            where, f"the AWS credentials cannot be read: {error}", "Check the profile, or sign in again."
        ) from None


class Signer:
    """SigV4. Temporary credentials are renewed as a long run goes on."""

    def __init__(self, credentials: Any, region: str, environment: Environment, where: str) -> None:
        self._credentials, self._region, self._environment = credentials, region, environment
        self._renew()
        for part in filter(None, self._current):
            require_header_safe(part, "an AWS credential", where)

    async def headers(self, url: URL, body: bytes) -> dict[str, str] | Failure:
        from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
        from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]

        if getattr(self._credentials, "refresh_needed", bool)():
            try:
                await asyncio.to_thread(self._renew)
            except Exception as error:
                return Failure(Category.AUTH, f"the AWS credentials ran out: {error}", billable=False)
        request = AWSRequest("POST", str(url), {"Content-Type": "application/json"}, body)
        SigV4Auth(self._current, "bedrock", self._region).add_auth(request)
        return dict(request.headers)

    def redacted(self, message: str) -> str:
        """AWS quotes a session token back in its errors, and a renewed one is unknown to the run."""
        return self._environment.redactor().text(message)

    def _renew(self) -> None:
        self._current = self._credentials.get_frozen_credentials()
        for part in filter(None, self._current):
            self._environment.conceal(part)
