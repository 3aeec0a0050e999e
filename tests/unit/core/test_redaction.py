import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.answer import Effect, ModelCall, ToolCall
from gatewright.core.case import Case
from gatewright.core.failure import Category
from gatewright.core.redaction import MAX_MESSAGE_CHARS, Redactor, names_a_secret
from gatewright.core.text import json_line
from gatewright.core.trial import Attempt, Trial

SECRET = 'can/ary "9f3a" é'
redactor = Redactor({SECRET: "${TOKEN}"})
BODY = "Zq7" * 12


@pytest.mark.parametrize(
    "text",
    [
        f"key sk-proj-{BODY}.",
        f"sk-ant-api03-{BODY}",
        f"sk_live_{BODY}",
        f"AIza{BODY}",
        f"ghp_{BODY}",
        f"hf_{BODY}",
        f"xoxb-{BODY}",
        "AKIA" + "ZQ7Z" * 4,
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
        f"postgresql://app:{BODY}@db/prod",
        f"https://app:p@ss{BODY}@host/",
        f"https://{BODY}@github.com/a/b",
        f"Authorization: Bearer {BODY}",
        f"{{'authorization': 'Basic {BODY}'}}",
        f'"x-api-key": "{BODY}"',
        f"https://host/v1?api_key={BODY}&q=1",
    ],
)
def test_known_formats_are_masked(text):
    assert "zq7" not in Redactor({}).text(text).lower()


@pytest.mark.parametrize(
    "text",
    [
        "The bearer of this card may enter.",
        "Authorization: required for all refunds",
        "Use sk-learn-compatible-estimators or a task-oriented-dialogue-system-2.",
        "See https://example.com:8080/a@b and mail ann@example.com",
        "Your api key: available in the dashboard",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "spelling",
    [SECRET, json.dumps(SECRET), repr(SECRET), quote(SECRET, ""), base64.b64encode(SECRET.encode())],
)
def test_a_secret_is_found_however_it_is_quoted(spelling):
    assert "${TOKEN}" in redactor.text(f"got {spelling!s} back")


@given(st.integers(MAX_MESSAGE_CHARS - 20, MAX_MESSAGE_CHARS))
def test_a_long_message_never_ends_in_half_a_secret(padding):
    assert "can/" not in redactor.message("x" * padding + SECRET)


@pytest.mark.parametrize("category", Category)
def test_no_field_of_a_trial_keeps_a_secret(category):
    attempt = Attempt(provider="p", model=SECRET, served_model=SECRET, error=SECRET, error_category=category)
    trial = Trial(
        case_id="c",
        arm="candidate",
        output={SECRET: [SECRET]},
        scores={},
        passed={},
        notes={"check": SECRET},
        quality=None,
        accepted=None,
        error=SECRET,
        error_category=category,
        tools=(SECRET,),
        tool_calls=(ToolCall(SECRET, {"a": SECRET}),),
        context=(SECRET,),
        reasoning=SECRET,
        served_model=SECRET,
        attempts=(attempt,),
        model_calls=(ModelCall(SECRET),),
        effects=(Effect(SECRET, SECRET, True),),
    )
    kept = redactor.trial(trial)
    assert b"9f3a" not in json_line(kept)
    assert kept.redacted


def test_no_field_of_a_case_keeps_a_secret():
    case = Case("c", SECRET, [SECRET], None, {SECRET: SECRET}, [{"equals": SECRET}])
    assert b"9f3a" not in json_line(redactor.case(case))


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        ("OPENAI_API_KEY", True),
        ("Authorization", True),
        ("x-api-key", True),
        ("PGPASSWORD", True),
        ("AWS_BEARER_TOKEN_BEDROCK", True),
        ("OPENAI_API_KEY_PROD", True),
        ("API_KEY_2", True),
        ("DB_PWD", True),
        ("PWD", False),
        ("MAX_TOKENS", False),
        ("GIT_AUTHOR_NAME", False),
        ("SSH_AUTH_SOCK", False),
        ("BASE_URL", False),
    ],
)
def test_which_names_hold_secrets(name, secret):
    assert names_a_secret(name) is secret
