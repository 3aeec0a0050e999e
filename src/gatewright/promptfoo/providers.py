"""promptfoo's providers: each is sent a rendered prompt and the vars."""

import asyncio
import os
import re
import shlex
from typing import Any

import aiohttp
from pydantic import Field

from gatewright.checks.values import NOT_JSON, json_in
from gatewright.core.answer import Answer, Usage
from gatewright.core.failure import Category, Failure
from gatewright.core.redaction import names_a_secret
from gatewright.promptfoo.nunjucks import render
from gatewright.promptfoo.scripts import Script, script_in
from gatewright.promptfoo.values import js_json, js_text
from gatewright.suite.manifest import file_digests
from gatewright.suite.section import Section, Settings
from gatewright.targets import Host
from gatewright.targets.answers import as_cost
from gatewright.targets.apps.endpoint import app_rejection
from gatewright.targets.process_group import kill_group
from gatewright.targets.transport import Transport, parse_url, read_bytes

_FUNCTION = re.compile(r"(async\s+)?(\(.*?\)\s*=>|function\s*\(.*?\))")
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Provider:
    """By itself, `echo`. `call` gives promptfoo's response: `output` or `error`, and what else is known."""

    label = "echo"

    def __init__(self) -> None:
        self.contents: dict[str, str] = {}

    async def call(self, prompt: str, names: dict[str, Any]) -> dict[str, Any] | Failure:
        return {"output": prompt, "cost": 0}


class ScriptSettings(Settings):
    script: str
    config: dict[str, Any] = Field({})


class ScriptProvider(Provider):
    def __init__(self, section: Section, host: Host) -> None:
        settings = section.parse(ScriptSettings)
        if not (named := script_in(settings.script)):
            raise section.error("`script` does not name a file of code", "Write it as file://provider.py.")
        self.label, self._python = named[0], named[0].endswith(".py")
        self._options = {"id": settings.script, "config": settings.config}
        signature = ("prompt", "options", "context")
        self._script = Script(
            settings.script, section, host, signature, "call_api", construct=self._options, patient=True
        )
        self.contents = self._script.contents

    async def call(self, prompt: str, names: dict[str, Any]) -> dict[str, Any] | Failure:
        reply = await self._script(prompt, *([self._options] if self._python else []), {"vars": names})
        return reply if isinstance(reply, dict) else {"error": "the provider must return {output: ...}"}


class ExecSettings(Settings):
    exec: str = Field(min_length=1)
    cwd: str = "."
    config: dict[str, Any] = Field({})


class ExecProvider(Provider):
    def __init__(self, section: Section, host: Host) -> None:
        settings = self._settings = section.parse(ExecSettings)
        self.label, self._words = str(section["exec"].raw), shlex.split(settings.exec)
        self._folder = section.folder / settings.cwd
        named = [self._folder / word for word in self._words if not word.startswith("/")]
        self.contents = file_digests(filter(os.path.isfile, named), section.folder)

    async def call(self, prompt: str, names: dict[str, Any]) -> dict[str, Any] | Failure:
        child = await asyncio.create_subprocess_exec(
            *(*self._words, prompt, js_json({"config": self._settings.config}), js_json({"vars": names})),
            cwd=self._folder,
            env=os.environ | {"GATEWRIGHT_EVAL": "1"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            printed = await child.communicate()
        except asyncio.CancelledError:
            kill_group(child.pid)
            await child.wait()
            raise
        output, errors = (_COLOURS.sub("", each.decode(errors="replace")).strip() for each in printed)
        if child.returncode or (errors and not output):
            return {"error": f"exit code {child.returncode}: {errors}"}
        return {"output": output}


class HttpSettings(Settings):
    http: str
    headers: dict[str, str] = Field({})
    body: Any
    transform_response: str | None = None


class HttpProvider(Provider):
    def __init__(self, section: Section, host: Host) -> None:
        settings = self._settings = section.parse(HttpSettings)
        self.label, self._environment = str(section["http"].raw), host.environment
        self._where, self._script = section.where, None
        for name, value in settings.headers.items():
            if names_a_secret(name):
                host.environment.conceal(value)
        if code := (settings.transform_response or "").strip():
            if not script_in(code):
                code = f"({code})(json, text, context)" if _FUNCTION.match(code) else code
                code = f"const result = json;\nreturn ({code.rstrip(';')}\n);"
            self._script = Script(code, section, host, ("json", "text", "context"))
        self.contents = self._script.contents if self._script else {}

    async def call(self, prompt: str, names: dict[str, Any]) -> dict[str, Any] | Failure:
        given = self._settings
        names = names | {"prompt": prompt}
        address, headers = render([given.http, given.headers], names, self._environment)
        url, payload = parse_url(address, self._where), self._body(names)
        transport = Transport(url, on_break=Category.APP_ERROR, on_drop=Category.APP_ERROR, idle_seconds=0)
        try:
            headers |= {"X-Gatewright-Eval": "1"}
            reply = await transport.post(url, headers, js_text(payload).encode(), _read)
        finally:
            await transport.close()
        if isinstance(reply, Failure):
            return reply
        text, (response,) = reply.output, reply.context
        data = None if (data := json_in(text)) is NOT_JSON else data
        if not self._script:
            return {"output": data or text}
        result = await self._script(data, text, {"response": response})
        whole = isinstance(result, dict) and ("output" in result or "error" in result)
        return dict(result) if whole else {"output": result}

    def _body(self, names: dict[str, Any]) -> Any:
        body = render(self._settings.body, names, self._environment)
        if not isinstance(body, str):
            return _with_data(body)
        if json_in(body) is NOT_JSON and body.lstrip().startswith(("{", "[")):
            escaped = {name: js_json(each)[1:-1] for name, each in names.items() if isinstance(each, str)}
            return render(self._settings.body, names | escaped, self._environment)
        return body


async def _read(reply: aiohttp.ClientResponse) -> Answer | Failure:
    text = (await read_bytes(reply)).decode(errors="replace")
    if reply.status >= 300:
        return app_rejection(reply.status, reply.headers, text)
    headers = {name.lower(): value for name, value in reply.headers.items()}
    return Answer(text, context=[{"status": reply.status, "headers": headers}])


def _with_data(body: Any) -> Any:
    """In a body, a text that spells an object or a list is sent as one."""
    if isinstance(body, dict):
        return {key: _with_data(item) for key, item in body.items()}
    if isinstance(body, list):
        return list(map(_with_data, body))
    return data if isinstance(data := json_in(body), dict | list) else body


def answer_from(response: dict[str, Any]) -> Answer | Failure:
    if response.get("error"):
        return Failure(Category.APP_ERROR, js_text(response["error"]))
    answer = Answer(response.get("output"), cost_usd=as_cost(response.get("cost")))
    answer.cost_source = "unknown" if answer.cost_usd is None else "provider"
    match response.get("tokenUsage"):
        case {"prompt": int(sent), "completion": int(written)}:
            answer.usage = Usage(sent, written)
    return answer


PROVIDERS = {"script": ScriptProvider, "exec": ExecProvider, "http": HttpProvider}
