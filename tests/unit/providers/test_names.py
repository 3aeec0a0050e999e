import pytest

from gatewright.targets.providers.names import is_pinned


@pytest.mark.parametrize(
    "name",
    [
        "gpt-5.4-mini-2026-03-17",
        "gpt-4-0613",
        "claude-haiku-4-5-20251001",
        "gemini-2.0-flash-001",
        "gemini-2.5-flash-preview-05-20",
        "mistral-small-2503",
        "us.amazon.nova-pro-v1:0",
    ],
)
def test_pinned(name):
    assert is_pinned(name)


@pytest.mark.parametrize(
    "name",
    [
        "gpt-5.4-mini",
        "claude-haiku-4-5",
        "gpt-oss-120b",
        "llama3-70b-8192",
        "smollm2:135m",
        "m-2503:latest",
        "auto",
    ],
)
def test_aliases(name):
    assert not is_pinned(name)
