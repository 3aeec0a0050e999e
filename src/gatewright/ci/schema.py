"""The JSON Schema of `gatewright.ci.yaml`, for editors."""

from typing import Any

from gatewright.ci.pipeline import PipelineSettings
from gatewright.experiment.schemas import DRAFT


def pipeline_schema() -> dict[str, Any]:
    schema = PipelineSettings.model_json_schema()
    for definition in (schema, *schema["$defs"].values()):
        for setting in definition.get("properties", {}).values():
            setting.pop("title", None)
            # The one member of a list of texts may stand alone.
            if setting.get("items") == {"type": "string"}:
                setting["type"] = ["array", "string"]
    return DRAFT | schema | {"title": "Gatewright pipeline"}
