"""What a suite can say about a model, wherever one is named."""

from typing import Any, Literal

from pydantic import Field

from gatewright.suite.section import Settings
from gatewright.targets.base import TargetSettings
from gatewright.targets.pricing import PriceSettings


class Tool(Settings):
    name: str = Field(min_length=1, description="The tool's name.")
    description: str | None = Field(default=None, description="What the model is told of it.")
    parameters: dict[str, Any] = Field({"type": "object", "properties": {}}, description="A JSON Schema.")
    strict: bool | None = Field(None, description="Ask the provider to enforce the schema.")

    def spelled(self, **parameters: Any) -> dict[str, Any]:
        """The tool with its schema under the key that an API has for it."""
        return self.model_dump(exclude={"parameters"}, exclude_none=True) | parameters


class OpenAiTool(Settings):
    type: Literal["function"] = Field(default="function", description="As in OpenAI's form.")
    function: Tool = Field(description="The tool, in OpenAI's form.")


class TypedTool(Tool):
    """The neutral form. With `type` it is the form of OpenAI's Responses."""

    type: Literal["function"] = Field("function", exclude=True, description="As in OpenAI's form.")


class CallOptions(TargetSettings):
    """One model, and how it is called."""

    model: str = Field(min_length=1, description="provider/name")
    params: dict[str, Any] = Field({}, description="Sent as they are: temperature, max_tokens and the like.")
    base_url: str | None = Field(None, description="Where the provider, or a compatible server, is.")
    api_key_env: str | None = Field(None, description="The variable that holds the key.")
    api: Literal["chat", "responses"] | None = Field(None, description="Which of OpenAI's APIs to call.")
    api_version: str | None = Field(None, description="For Azure and Anthropic.")
    region: str | None = Field(None, description="For Bedrock. Default: AWS_REGION.")
    price: PriceSettings | Literal[0] | None = Field(None, description="USD per million tokens; 0 is free.")
    stream: bool = Field(False, description="Stream the answer, and time its first byte and first token.")
    tools: list[TypedTool | OpenAiTool] = Field([], description="Tools that the model may call.")
    output_schema: dict[str, Any] | str | None = Field(None, description="A JSON Schema, or its file.")
    allow_truncated: bool = Field(False, description="Score answers that were cut at the token limit.")


class ModelOptions(CallOptions):
    fallback: list[str | CallOptions] = Field([], description="Models to try, in order, during an outage.")
