"""A config's providers, in the settings of Gatewright's targets."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from gatewright.core.text import as_text
from gatewright.promptfoo.importing.config import DATA, Config, require_templates
from gatewright.promptfoo.importing.variables import Variables
from gatewright.promptfoo.nunjucks import MARKUP, Unsupported
from gatewright.promptfoo.scripts import FILE, script_in
from gatewright.promptfoo.values import js_number
from gatewright.suite.section import Section

_MODEL = re.compile(
    r"(openai|anthropic|azure|azureopenai|ollama|openrouter):(?:(chat|responses|messages|embeddings?):)?(.+)"
)
_NOT_CHAT = re.compile(r"(completion|assistant|image|realtime|moderation|agents|transcription|video|codex)\b")
_REASONS = re.compile(r"(?:^|/|ft:)(?:o[134]|gpt-[56])")
_NO_SAMPLING = re.compile(r"claude-(?:[a-z]+-)?(?:[5-9]|4[-.][7-9])")
# What promptfoo sends unasked.
_DEFAULTS = {"temperature": 0, "max_tokens": 1024}
_AZURE_VERSION = "2024-12-01-preview"
_PARAMS = (
    *("temperature", "max_tokens", "max_completion_tokens", "max_output_tokens", "top_p", "top_k", "seed"),
    *("stop", "frequency_penalty", "presence_penalty", "reasoning_effort", "reasoning", "thinking"),
    *("response_format", "tools", "tool_choice", "instructions"),
)
_CONNECTION = ("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "apiVersion")
_PARSE_JSON = "try { return JSON.parse(output); }\ncatch { return output; }"


@dataclass(frozen=True)
class Provider:
    """`settings` is `echo`, or a mapping whose first key is the kind."""

    settings: Any
    name: str
    transform: list[str] = field(default_factory=list)
    embeds: bool = False

    @property
    def is_model(self) -> bool:
        return "model" in self.settings and isinstance(self.settings, dict)


class Providers:
    def __init__(self, config: Config, variables: Variables) -> None:
        self._config, self._variables = config, variables

    def all(self, section: Section) -> list[Provider]:
        found: list[Provider] = []
        for item in self._config.items(section):
            with self._config.carrying(item):
                if isinstance(item.raw, str) and item.raw.startswith(FILE) and item.raw.endswith(DATA):
                    listed = self._config.items(self._config.document(self._config.files(item.raw, item)[0]))
                    found += map(self.one, listed)
                else:
                    found.append(self.one(item))
        return found

    def one(self, item: Section) -> Provider:
        config = self._config
        if isinstance(item.raw, str):
            item = replace(item, raw={"id": item.raw})
        elif isinstance(item.raw, dict) and len(item.raw) == 1 and "id" not in item.raw:
            (name,) = item.raw
            item = replace(item[name], raw=config.mapping(item[name]).raw | {"id": name})
        item = config.mapping(item, ("id", "label", "config", "transform"))
        name, options = self._variables.filled(config.text(item["id"])), config.mapping(item["config"])
        provider = self._of_kind(name, options)
        own = [config.script(config.text(item["transform"]), item)] if item["transform"].raw else []
        return Provider(
            self._variables.for_suite(self._variables.without_keys(provider.settings, item)),
            str(item.raw.get("label") or provider.name),
            provider.transform + own,
            provider.embeds,
        )

    def _of_kind(self, name: str, options: Section) -> Provider:
        config = self._config
        if (model := _MODEL.fullmatch(name)) and not _NOT_CHAT.match(model[3]):
            if model[1] == "ollama" and model[2] != "chat":
                raise Unsupported(f"the provider {name}; `ollama:chat:` carries over")
            return self._model(model[1].removesuffix("openai") or "openai", model[2], model[3], options)
        if name == "echo":
            config.mapping(options, ())
            return Provider("echo", "echo")
        if name in ("http", "https") or name.startswith(("http://", "https://")):
            return Provider(self._http(name, options), "http")
        own = {"config": self._loaded(config.data(options), options)} if options.raw else {}
        if name.startswith("exec:"):
            words = [config.folder / word for word in name.removeprefix("exec:").split()]
            config.code.update(word for word in words if word.suffix and word.is_file())
            return Provider({"exec": name[5:].strip(), "cwd": config.relative(config.folder), **own}, "exec")
        if named := script_in(source := FILE + name.removeprefix(FILE).removeprefix("python:")):
            if "pythonExecutable" in options.raw:
                config.lose(options["pythonExecutable"], "`pythonExecutable`: Gatewright's Python runs it")
            return Provider({"script": config.script(source, options), **own}, named[0].rpartition("/")[2])
        raise Unsupported(f"the provider {name.partition('://')[0]}")

    def _model(self, host: str, api: str | None, name: str, options: Section) -> Provider:
        own = ("num_predict",) if host == "ollama" else ()
        self._config.mapping(options, (*_PARAMS, *_CONNECTION, *own, "passthrough", "showThinking"))
        given = self._loaded(self._config.data(options), options)
        if own and js_number(given.get("num_predict")) > 0:  # -1 is no limit
            given["max_tokens"] = given["num_predict"]
        if given.get("showThinking"):
            self._config.lose(options["showThinking"], "`showThinking`: checks never see reasoning")
        prefix = "openai-responses" if (host, api) == ("openai", "responses") else host
        settings = {"model": f"{prefix}/{name}", **self._connection(host, given, options)}
        if embeds := (api or "").startswith("embedding"):
            return Provider(settings, name, embeds=embeds)
        params = {} if _REASONS.search(name) or host == "ollama" else dict(_DEFAULTS)
        if _NO_SAMPLING.search(name) or "thinking" in given:
            params = {}
        params |= {key: given[key] for key in _PARAMS if key in given} | given.get("passthrough", {})
        if "max_completion_tokens" in params or "max_output_tokens" in params:
            params.pop("max_tokens", None)
        if host == "anthropic" and params.keys() & {"temperature", "top_p", "top_k"}:
            settings["api_version"] = "2023-06-01"
        if (host, api) == ("azure", "responses"):
            settings["api"] = api
        elif host == "azure":
            settings.setdefault("api_version", _AZURE_VERSION)
        if MARKUP.search(as_text(self._variables.for_suite(settings | params)).replace('{"', "")):
            raise Unsupported("a template in a model's settings, other than {{ env.NAME }}")
        settings |= ({"params": params} if params else {}) | {"allow_truncated": True}
        parsed = as_text(params.get("response_format")).count('"type": "json_schema"')
        return Provider(settings, name, [_PARSE_JSON] if parsed else [])

    def _connection(self, host: str, given: dict[str, Any], options: Section) -> dict[str, Any]:
        start = "AZURE_OPENAI" if host == "azure" else host.upper()
        url = given.get("apiBaseUrl") or self._set(f"{host.upper()}_API_BASE_URL", f"{start}_BASE_URL")
        if address := given.get("apiHost") or self._set(f"{host.upper()}_API_HOST", f"{start}_API_HOST"):
            url = f"https://{address.removeprefix('https://')}" + ("/v1" if host == "openai" else "")
        key = given.get("apiKeyEnvar")
        if cited := re.fullmatch(r"\{\{\s*env\.(\w+)\s*\}\}", str(given.get("apiKey"))):
            key = cited[1]
        elif given.get("apiKey"):
            self._variables.withheld(key or f"{start}_API_KEY", options["apiKey"])
        settings = {"base_url": url, "api_key_env": key, "api_version": given.get("apiVersion")}
        return {name: value for name, value in settings.items() if value}

    def _set(self, *variables: str) -> str | None:
        return next(filter(None, map(self._variables.given, variables)), None)

    def _http(self, name: str, options: Section) -> dict[str, Any]:
        config = self._config
        config.mapping(options, ("url", "method", "headers", "body", "transformResponse", "responseParser"))
        given = config.data(options)
        if str(given.get("method", "POST")).upper() != "POST" or "body" not in given:
            raise Unsupported("an HTTP provider that does not POST a `body`")
        settings = {"http": given.get("url", name), "headers": given.get("headers"), "body": given["body"]}
        require_templates(settings := self._loaded(settings, options))
        if code := given.get("transformResponse") or given.get("responseParser"):
            settings["transform_response"] = config.script(str(code), options)
        return {key: value for key, value in settings.items() if value is not None}

    def _loaded(self, value: Any, place: Section) -> Any:
        if isinstance(value, dict):
            return {key: self._loaded(item, place) for key, item in value.items()}
        if not (isinstance(value, str) and value.startswith(FILE)):
            return value
        if not value.endswith(DATA):
            raise Unsupported(f"a provider's setting that is read from {value}")
        return self._config.document(self._config.files(value, place)[0]).raw
