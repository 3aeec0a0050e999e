"""`changed`: what a change reaches."""

from gatewright.cli.options import Json, PipelinePath, Since


def changed(since: Since = None, config: PipelinePath = None, as_json: Json = False) -> None:
    """Name the services and suites that changes since the last release, or in a pull request, reach."""
    from msgspec import to_builtins

    from gatewright.ci.changes import find_changes
    from gatewright.ci.pipeline import Pipeline
    from gatewright.cli.display import show
    from gatewright.core.text import map_text, shortened, well_formed

    changes = find_changes(Pipeline.load(config), since)
    lines = [changes.reason]
    if changes.docs_only:
        lines.append("Only documentation has changed.")
    lines += [
        f"Services: {', '.join(changes.services) or 'none'}",
        f"Suites: {', '.join(changes.suites) or 'none'}",
    ]
    if changes.unclaimed:
        lines.append(f"In no service or suite: {shortened(', '.join(changes.unclaimed), 300)}")
    # A file's name need not be text.
    show(map_text(to_builtins(changes), well_formed), lines, as_json=as_json)
