"""The JSON Schema of `gatewright.ci.yaml`, for editors."""

from typing import Any

from pydantic.json_schema import models_json_schema

from gatewright.ci.pipeline import PipelineSettings, Service
from gatewright.experiment.authoring.schemas import DRAFT
from gatewright.suite.section import Settings


def pipeline_schema(release: type[Settings], service_release: type[Settings]) -> dict[str, Any]:
    """The caller names the settings of the two `release` keys, which a layer above this one reads."""
    models: list[type[Settings]] = [PipelineSettings, release, service_release]
    references, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    for owner, model in ((PipelineSettings, release), (Service, service_release)):
        definitions[owner.__name__]["properties"]["release"] |= references[model, "validation"]
    for definition in definitions.values():
        for setting in definition.get("properties", {}).values():
            setting.pop("title", None)
    pipeline: dict[str, Any] = definitions.pop(PipelineSettings.__name__)
    return DRAFT | pipeline | {"title": "Gatewright pipeline", "$defs": definitions}
