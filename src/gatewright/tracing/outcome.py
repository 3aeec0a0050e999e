"""What an incomplete export does to a run's result."""

from msgspec.structs import replace

from gatewright.core.result import ExitCode, ExportStatus, Result, Status


def with_exports(result: Result, exports: list[ExportStatus]) -> Result:
    """A required one takes away a pass. A rejection stands, as it does on any incomplete evidence."""
    short = [export for export in exports if export.pending or export.rejected]
    notes = [_shortfall(export) for export in short if not export.required]
    blocking = [_shortfall(export) for export in short if export.required]
    result = replace(result, exports=exports, notes=[*result.notes, *notes])
    if not blocking or result.exit_code not in (ExitCode.OK, ExitCode.HELD):
        return replace(result, reasons=[*result.reasons, *blocking])
    return replace(
        result,
        status=Status.BLOCKED_EXTERNAL,
        verdict=None,
        exit_code=ExitCode.INSUFFICIENT,
        reasons=[*blocking, *result.reasons],
    )


def _shortfall(export: ExportStatus) -> str:
    counts = {"pending": export.pending, "rejected": export.rejected}
    missing = " and ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    name = f"{'required ' if export.required else ''}export to {export.destination}"
    advice = " `gatewright sync` sends what is pending." if export.pending else ""
    return f"The {name} is incomplete: of its spans and scores, {missing}.{advice}"
