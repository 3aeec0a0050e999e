"""Bedrock's requests, held against botocore's own model of the service and its own signer."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials, RefreshableCredentials
from botocore.serialize import create_serializer
from botocore.session import Session

from gatewright.core.failure import Category
from tests.support.providers import (
    BEDROCK_ID,
    CITY,
    HISTORY,
    WEATHER,
    attempt,
    conversed,
    refusal,
    target,
    variables,  # noqa: F401
)

ARN = f"arn:aws:bedrock:eu-west-1:1:inference-profile/{BEDROCK_ID}"


@pytest.fixture
def server(serve):
    return serve(lambda seen: conversed("q0"))


def bedrock(server, name=BEDROCK_ID, **options):
    return {"model": f"bedrock/{name}", "base_url": server.url, **options}


def quoting_the_token(seen):
    said = {"message": f"The canonical string was {seen.headers['X-Amz-Security-Token']}"}
    return web.json_response(
        said, status=403, headers={"x-amzn-ErrorType": "InvalidSignatureException:http://x"}
    )


@pytest.mark.parametrize("name", [BEDROCK_ID, ARN])
@pytest.mark.parametrize("operation", ["Converse", "ConverseStream"])
def test_a_request_is_what_botocore_would_send(server, name, operation):
    params = {
        "max_tokens": 20,
        "temperature": 0,
        "top_p": 0.5,
        "stop": "x",
        "top_k": 3,
        "tool_choice": {"type": "function", "function": {"name": "get_weather"}},
        "requestMetadata": {"a": "b"},
    }
    options = {"params": params, "tools": [WEATHER], "output_schema": CITY, "stream": operation != "Converse"}
    attempt(bedrock(server, name, **options), HISTORY)
    (seen,) = server.seen
    model = Session().get_service_model("bedrock-runtime").operation_model(operation)
    theirs = create_serializer("rest-json").serialize_to_request({"modelId": name, **seen.json}, model)
    assert (seen.raw.raw_path, seen.json) == (theirs["url_path"], json.loads(theirs["body"]))
    assert seen.json["inferenceConfig"] == {
        "maxTokens": 20,
        "temperature": 0,
        "topP": 0.5,
        "stopSequences": ["x"],
    }
    assert seen.json["additionalModelRequestFields"] == {"top_k": 3}
    assert seen.json["toolConfig"]["toolChoice"] == {"tool": {"name": "get_weather"}}
    assert seen.json["toolConfig"]["tools"][0]["toolSpec"]["inputSchema"] == {"json": CITY}
    assert json.loads(seen.json["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"]) == CITY
    assert seen.json["system"] == [{"text": "Be brief."}]
    assert [
        (turn["role"], [key for block in turn["content"] for key in block]) for turn in seen.json["messages"]
    ] == [
        ("user", ["text"]),
        ("assistant", ["toolUse"]),
        ("user", ["toolResult", "text"]),
    ]


@pytest.mark.parametrize("name", [BEDROCK_ID, ARN])
def test_the_signature_holds_for_the_request_as_it_arrived(server, variables, name):  # noqa: F811
    variables(AWS_SESSION_TOKEN="dummy-token", AWS_REGION="us-west-2")
    attempt(bedrock(server, name, region="eu-west-1"))
    (seen,) = server.seen
    fields = dict(part.split("=") for part in seen.headers["Authorization"].split(" ", 1)[1].split(", "))
    headers = {header: seen.headers[header] for header in fields["SignedHeaders"].split(";")}
    request = AWSRequest("POST", server.url + seen.raw.raw_path, headers, seen.body)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("dummy-id", "dummy-secret", "dummy-token"), "bedrock", "eu-west-1")
    signed = signer.string_to_sign(request, signer.canonical_request(request))
    assert (fields["Credential"], fields["Signature"]) == (
        signer.scope(request),
        signer.signature(signed, request),
    )
    assert headers["x-amz-security-token"] == "dummy-token"


def test_a_profiles_credentials_are_used_and_kept_secret(project, serve, variables):  # noqa: F811
    profile = (
        "[default]\naws_access_key_id=canary1\naws_secret_access_key=canary2\naws_session_token=canary3\n"
    )
    project.write("aws", profile + "region=eu-north-1\n")
    variables(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    server = serve(quoting_the_token)
    assert {"canary1", "canary2", "canary3"} <= target(bedrock(server)).host.environment.secrets.keys()
    ran = project.suite(candidate=bedrock(server)).run()
    assert "/eu-north-1/bedrock/" in server.seen[0].headers["Authorization"]
    assert (ran.code, "InvalidSignatureException" in ran.reason) == (3, True)
    assert [path.name for path in ran.out.iterdir() if b"canary" in path.read_bytes()] == []


def test_renewed_credentials_are_used_and_kept_secret(serve, monkeypatch):
    tokens = []

    def renew():
        tokens.append(f"canary{len(tokens)}")
        soon = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
        return {
            "access_key": "dummy-id",
            "secret_key": "dummy-secret",
            "token": tokens[-1],
            "expiry_time": soon,
        }

    expiring = RefreshableCredentials.create_from_metadata(renew(), renew, "test")
    monkeypatch.setattr(Session, "get_credentials", lambda self: expiring)
    server = serve(quoting_the_token)
    model = target(bedrock(server))
    at_start = tokens[-1]
    failure = attempt(model)
    assert server.seen[0].headers["X-Amz-Security-Token"] == tokens[-1] != at_start
    assert (failure.category, "canary" in failure.message) == (Category.AUTH, False)


def test_only_signing_and_streaming_need_botocore(server, variables, monkeypatch):  # noqa: F811
    monkeypatch.setitem(sys.modules, "botocore", None)
    assert "gatewright[bedrock]" in refusal(bedrock(server))
    variables(AWS_BEARER_TOKEN_BEDROCK="token")
    assert "gatewright[bedrock]" in refusal(bedrock(server, stream=True))
    assert attempt(bedrock(server)).output == "q0"
    assert server.seen[0].headers["Authorization"] == "Bearer token"
    assert "X-Amz-Date" not in server.seen[0].headers


def test_missing_or_unreadable_credentials(server, variables):  # noqa: F811
    variables(AWS_SECRET_ACCESS_KEY=None)
    assert "cannot be read" in refusal(bedrock(server))
    variables(AWS_ACCESS_KEY_ID=None)
    assert "no AWS credentials" in refusal({"model": "bedrock/m", "region": "us-east-1"})
    attempt(bedrock(server))
    assert "Authorization" not in server.seen[0].headers
