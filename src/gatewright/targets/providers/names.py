"""What the name of a model tells about it."""

import re

_OPENAI = re.compile(r"gpt-(?!oss)|o\d|chatgpt-|codex-|computer-use|ft:")
# 2026-03-17, 20251001, 05-20, 0613, 2505, 001; Bedrock's v1:0; a content digest.
_SNAPSHOT = re.compile(
    r"[-@_:](?:\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d|[01]\d[0-3]\d|2\d[01]\d|00\d)(?![\w.])|v\d+:\d+|sha256[:-]"
)
# These Bedrock resources choose or hide the model behind them.
_INDIRECT = re.compile(r"latest|prompt-router/|:prompt/|application-inference-profile/")


def is_openais_own(name: str) -> bool:
    """Whether only OpenAI serves this model, so that a `base_url` in front of it must be a proxy."""
    return _OPENAI.match(name) is not None


def is_pinned(name: str) -> bool:
    """Whether the name stands for one snapshot, which a provider does not move."""
    return "latest" not in name and _SNAPSHOT.search(name) is not None


def names_one_bedrock_model(name: str) -> bool:
    return _INDIRECT.search(name) is None


def family_of(model: str) -> str:
    """One name for a model, whoever serves it and whichever snapshot it is."""
    name = re.sub(
        r"[-@](?:\d{4}-?\d\d-?\d\d|latest)(?:-v\d+(?::\d+)?)?$", "", model.lower().rpartition("/")[2]
    )
    return re.sub(r"^(?:[a-z]+\.)+", "", name).replace(".", "-")
