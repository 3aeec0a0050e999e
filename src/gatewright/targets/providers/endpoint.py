"""Where a model is reached and with which credentials: from its options, else from the usual variables."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from yarl import URL

from gatewright.core.errors import InputError
from gatewright.core.redaction import names_a_secret
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets.providers.options import CallOptions
from gatewright.targets.providers.table import BEARER, Provider
from gatewright.targets.transport import conceal_credentials, parse_url

if TYPE_CHECKING:
    from gatewright.targets.providers.aws import Signer

# Stands in while a suite is validated without its variables. Nothing is sent there.
_UNSET = URL("https://unset.invalid")
_OPERATION = re.compile(r"/*(?:/chat/completions|/responses|/messages)?/*$")
_HEADER_SAFE = re.compile(r"[ -~]+")


@dataclass(frozen=True)
class Endpoint:
    """`url` lacks only the operation. It is `custom` when it is not the provider's own."""

    url: URL
    headers: dict[str, str]
    custom: bool
    signer: "Signer | None" = None


def endpoint_of(
    provider: Provider, name: str, options: CallOptions, section: Section, environment: Environment
) -> Endpoint:
    where = section["model"].where
    given = _given_url(provider, options, section, environment)
    headers = _key_header(provider, options, section, environment)
    if given and given.user is not None and BEARER in headers:
        raise section["base_url"].error("there is both a key and a user in the URL", "Keep one of them.")
    if provider.name == "bedrock":
        from gatewright.targets.providers.aws import bedrock_access

        url, signer = bedrock_access(given, options.region, where, environment, signed=not headers)
        return Endpoint(url, headers, given is not None, signer)
    if provider.url:
        default = URL(provider.url)
        url = _completed(given or default, default, provider)
        custom = url.host != default.host or provider.name == "ollama"
    elif provider.name == "azure":
        if not (given or environment.offline):
            fix = "Set AZURE_OPENAI_ENDPOINT, or give a `base_url` such as https://NAME.openai.azure.com."
            raise InputError(where, "the Azure endpoint is not known", fix)
        url, custom = _azure_url(given or _UNSET, name, provider, options, where), bool(options.base_url)
    else:
        url, custom = given or _UNSET, True
    if not (headers or custom or options.base_url):
        environment.key(next(iter(provider.keys)), where)
    return Endpoint(url, headers, custom)


def with_path(url: URL, path: str) -> URL:
    """The path stays encoded as it is given, since a signature covers it."""
    return url.with_path(path, encoded=True, keep_query=True)


def without_secrets(url: URL) -> str:
    query = [(name, value) for name, value in url.query.items() if not names_a_secret(name)]
    return str(url.with_user(None).with_query(query))


def require_header_safe(secret: str, source: str, where: str) -> None:
    if not _HEADER_SAFE.fullmatch(secret):
        problem = f"{source} holds a line break or another character that a header cannot carry"
        raise InputError(where, problem, "Copy the key again, as plain text on one line.")


def _given_url(
    provider: Provider, options: CallOptions, section: Section, environment: Environment
) -> URL | None:
    text, where = options.base_url, section["base_url"].where
    for variable in provider.url_variables:
        if not text and (text := os.environ.get(variable, "").strip()):
            text, where = _ollama_host(text) if provider.name == "ollama" else text, variable
    if not text:
        return None
    if environment.offline and "${" in text:
        return _UNSET
    url = parse_url(text, where)
    conceal_credentials(url, environment)
    return with_path(url, _OPERATION.sub("", url.raw_path, count=1))


def _ollama_host(text: str) -> str:
    """The variable also tells the server where to listen, so it may lack a scheme, a host or a port."""
    if "://" in text:
        return text
    address, slash, path = text.partition("/")
    address = re.sub(r"^(?:0\.0\.0\.0)?(?=:|$)", "127.0.0.1", address)
    port = "" if re.search(r":\d+$", address) else ":11434"
    return f"http://{address}{port}{slash}{path}"


def _completed(url: URL, default: URL, provider: Provider) -> URL:
    path = url.raw_path.rstrip("/")
    if provider.api == "messages":
        return with_path(url, path.removesuffix("/v1") + "/v1")
    # Servers that imitate OpenAI differ on `/v1`, so its SDK adds nothing.
    imitation = provider.name == "openai" and url.host != default.host
    return url if path or imitation else with_path(url, default.raw_path)


def _azure_url(url: URL, deployment: str, provider: Provider, options: CallOptions, where: str) -> URL:
    """`/openai/v1`, unless the URL names a deployment or a dated version asks for the older style."""
    root, _, style = url.raw_path.rstrip("/").partition("/openai")
    version = options.api_version or url.query.get("api-version")
    if style != "/v1":
        version = version or os.environ.get("OPENAI_API_VERSION")
    if style.startswith("/deployments/") and not version:
        raise InputError(where, "a deployment's URL needs a version", "Give the target an `api_version`.")
    if style == "/v1" or version in (None, "", "v1", "preview"):
        style = "/v1"
    elif provider.api == "responses":
        style = ""
    elif not style.startswith("/deployments/"):
        style = (URL("/deployments") / deployment).raw_path
    url = with_path(url, f"{root.removesuffix('/v1')}/openai{style}")
    return url.update_query({"api-version": version}) if version else url


def _key_header(
    provider: Provider, options: CallOptions, section: Section, environment: Environment
) -> dict[str, str]:
    where, variables = section["model"].where, provider.keys
    if own := options.api_key_env:
        where = section["api_key_env"].where
        if not (own.isidentifier() or (environment.offline and "${" in own)):
            environment.conceal(own)
            fix = "Put the key in a variable, and write that variable's name here, without ${...}."
            raise InputError(where, "`api_key_env` is not the name of a variable", fix)
        if not own.isupper() and own not in os.environ:  # more likely a key than a name
            environment.conceal(own)
        variables = {own: variables.get(own) or next(iter(variables.values()), BEARER)}
    for variable, header in variables.items():
        if key := environment.key(variable, where, required=bool(own)):
            require_header_safe(key, variable, where)
            return {header: f"Bearer {key}" if header == BEARER else key}
    return {}
