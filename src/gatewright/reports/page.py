"""`report.html`: one file that loads nothing, and runs no script or style but its own."""

from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from gatewright.core.numbers import points, setting
from gatewright.core.result import Comparison, Result
from gatewright.reports import tables
from gatewright.reports.axis import Axis
from gatewright.reports.case_rows import CaseRows
from gatewright.reports.escaping import is_web_address, visible
from gatewright.reports.evidence import banner_of
from gatewright.reports.measures import measures
from gatewright.reports.outline import Outline
from gatewright.reports.ranking import HEIGHT, Plot
from gatewright.reports.tables import Tone

if TYPE_CHECKING:
    from jinja2 import Environment

    from gatewright.reports.load_charts import Charts

MAX_SLICES = 40
MAX_TOOLS = 60

_HERE = Path(__file__).parent


def page_chunks(outline: Outline, rows: CaseRows) -> Iterator[str]:
    result = outline.result
    style = _static("report.css", "cases.css", *(["load.css"] if outline.load else []))
    script = _static("diff.js", "detail.js", "cases.js")
    sources = f"style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    if outline.captures and outline.captures.listed:
        sources += "; img-src data:"
    job = {"CI job": result.job_url} if is_web_address(result.job_url or "") else {}
    template = template_environment().get_template("report.html")
    return template.generate(
        summary_context(outline),
        links=job | outline.links,
        rows=rows,
        style=style,
        script=script,
        policy=f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'",
    )


def summary_context(outline: Outline) -> dict[str, Any]:
    """All that `summary.html` reads."""
    result, slices = outline.result, outline.slices[:MAX_SLICES]
    return {
        "outline": outline,
        "result": result,
        "captures": outline.captures,
        "marks": _margin_marks(result.comparison) if result.comparison else [],
        "measures": measures(outline.arms),
        "check_bars": [
            [(name, tables.pass_rate(arm.checks.get(check))) for name, arm in outline.arms.items()]
            for check in tables.check_names(outline.arms)
        ],
        "plot": Plot(result) if outline.ranking.rows else None,
        "charts": _charts(result),
        "max_tools": MAX_TOOLS,
        "slices": slices,
        "slices_table": tables.slices_table(outline.slices).first(MAX_SLICES),
        "slices_axis": Axis(part.quality for part in slices),
    }


def _charts(result: Result) -> "Charts | None":
    if not (result.load and result.load.timeline):
        return None
    from gatewright.reports.load_charts import Charts

    return Charts(result.load, result.phases)


def _margin_marks(comparison: Comparison) -> list[tuple[float, Tone, str]]:
    reject, no_worse, promote = astuple(comparison.margins)
    marks: list[tuple[float, Tone, str]] = [
        (reject, "bad", f"reject below {setting(reject, signed=True)}"),
        (promote, "good", f"promote above {setting(promote, signed=True)}"),
    ]
    if no_worse != reject and any(route.name != "quality" for route in comparison.routes):
        marks.append((no_worse, "plain", "no worse"))
    return marks


@cache
def template_environment(*more_folders: Path) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader([_HERE / "templates", *more_folders]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.globals.update(
        Axis=Axis,
        banner_of=banner_of,
        points=points,
        setting=setting,
        arm_title=tables.arm_title,
        plot_height=HEIGHT,
    )
    return environment


def _shown(value: Any) -> Any:
    """Markup, a subclass of `str`, is the page's own and stays as it is."""
    return visible(value) if type(value) is str else value


def _static(*names: str) -> str:
    return "\n".join((_HERE / "static" / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
