"""Delivers alerts in their order, and keeps each until the webhook has taken it."""

import asyncio
from time import time
from typing import Any

import aiohttp
from msgspec import to_builtins
from msgspec.json import decode
from sqlalchemy import select

from gatewright.core.answer import Answer
from gatewright.core.errors import InputError
from gatewright.core.failure import Category, Failure
from gatewright.core.text import json_line, shortened
from gatewright.monitor.alerts import Alert
from gatewright.monitor.watch import Watch
from gatewright.reports.escaping import markdown_block, one_line
from gatewright.store.tables import alerts
from gatewright.targets.transport import Transport, parse_url

_REPLY_SECONDS, _CLAIM_SECONDS = 10, 40
# Discord takes 2,000 characters, and a Slack section 3,000.
_MAX_CHARS = 1800
_FORMATS = {"slack.com": "slack", "discord.com": "discord", "discordapp.com": "discord"}


class Webhook:
    """Its address lets anybody post, so no message or record holds it."""

    def __init__(self, watch: Watch) -> None:
        self._watch, place = watch, watch.section["webhook"]
        address = place.value().strip()
        watch.suite.environment.conceal(address)
        try:
            self._url = parse_url(address, place.where)
        except InputError:
            raise place.error("`webhook` is not a URL", "It starts with https:// or http://.") from None
        site = ".".join((self._url.host or "").split(".")[-2:])
        self._format = watch.settings.webhook_format or _FORMATS.get(site, "json")

    def deliver(self) -> str | None:
        """Returns why an alert is left, if one is."""
        while claimed := self._claim():
            number, alert = claimed
            error = asyncio.run(self._post(payload(number, alert, self._format)))
            outcome = {"due": time() if error else None, "error": error}
            with self._watch.database.write() as connection:
                connection.execute(alerts.update().where(alerts.c.number == number), outcome)
            if error:
                return error
        return None

    def _claim(self) -> tuple[int, Alert] | None:
        pending = select(alerts).where(alerts.c.suite == self._watch.name, alerts.c.due.is_not(None))
        with self._watch.locked() as (connection, _):
            first = connection.execute(pending.order_by(alerts.c.number).limit(1)).first()
            if first is None or first.due > time():
                return None
            connection.execute(
                alerts.update().where(alerts.c.number == first.number), {"due": time() + _CLAIM_SECONDS}
            )
        return first.number, decode(first.body, type=Alert)

    async def _post(self, message: dict[str, Any]) -> str | None:
        async def status_of(reply: aiohttp.ClientResponse) -> Answer:
            return Answer(reply.status)

        transport = Transport(self._url, on_break=Category.UNREACHABLE)
        try:
            async with asyncio.timeout(_REPLY_SECONDS):
                result = await transport.post(self._url, {}, json_line(message), status_of)
        except TimeoutError:
            return "the webhook did not answer in time"
        finally:
            await transport.close()
        # Neither the client's words nor the server's: they may quote the address.
        if isinstance(result, Failure):
            return "the webhook cannot be reached"
        return None if 200 <= result.output < 300 else f"the webhook answered HTTP {result.output}"


def payload(number: int, alert: Alert, form: str) -> dict[str, Any]:
    """Names of models and prompts come from the app, and must not become mentions, links or markup."""
    text = shortened("\n".join(map(one_line, alert.lines)), _MAX_CHARS)
    if form == "slack":
        section = {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        return {"text": f"Gatewright: {alert.kind}", "blocks": [section]}
    if form == "discord":
        # Discord ends a block at any three backticks, however long its fence is.
        return {"content": markdown_block(text.replace("`", "'")), "allowed_mentions": {"parse": []}}
    return {"id": number, "summary": text, **to_builtins(alert)}
