"""Which of the coordinator's environment variables a worker gets."""

import os
import re

from gatewright.cluster.files import MAX_BYTES, digested_files, runs_code
from gatewright.core.redaction import names_a_secret
from gatewright.targets import Target
from gatewright.targets.providers.table import PROVIDERS

_REFERENCE = re.compile(r"(?<!\$)\$\{(\w+)|'api_key_env': '(\w+)'")
_AWS = ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_OF_THE_MACHINE = re.compile(
    r"_|HOME|HOSTNAME|LANG|PATH|PWD|SHELL|TERM|TMPDIR|USER|VIRTUAL_ENV"
    r"|(?:CONDA_|CUDA_|LD_|PYTHON|RAY_|XDG_)\w*"
)


def variables_of(target: Target) -> dict[str, str | None]:
    """None unsets a variable, so that a default means the same on both sides."""
    settings = str([target.section.raw, target.section.identity()])
    read = {reference or key for reference, key in _REFERENCE.findall(settings)}
    providers = {each.provider for each in (target, *target.fallbacks)}
    for provider in PROVIDERS.values():
        if provider.name in providers:
            read |= {*provider.keys, *provider.url_variables, "OPENAI_API_VERSION"}
    wanted = _wanted_by_code(target) if runs_code(target) else set(_AWS if "bedrock" in providers else ())
    present = {name: os.environ[name] for name in read | wanted if name in os.environ}
    return {name: None for name in read if not names_a_secret(name)} | present


def withheld_secrets() -> dict[str, str]:
    """Ray may log the environment of its processes, so those that a run starts do not inherit these."""
    secrets = filter(names_a_secret, os.environ)
    return {name: os.environ[name] for name in secrets if not _OF_THE_MACHINE.fullmatch(name)}


def _wanted_by_code(target: Target) -> set[str]:
    """The variables that it names, and what providers' SDKs read without being told."""
    # Settings classes read MODEL_NAME for a field `model_name`.
    words = {form for word in _words_in_code(target) for form in (word, word.upper())}
    names = {name for name in os.environ if name in words and not _OF_THE_MACHINE.fullmatch(name)}
    names.update(*((*provider.keys, *provider.url_variables) for provider in PROVIDERS.values()))
    return names.union(_AWS) if any(word.startswith(("BOTO", "BEDROCK")) for word in words) else names


def _words_in_code(target: Target) -> set[str]:
    files = [file for file in digested_files(target) if file.stat().st_size <= MAX_BYTES]
    texts = [str(target.section.raw), *(file.read_text("utf-8", "replace") for file in files)]
    return {word for text in texts for word in re.findall(r"\w+", text)}
