"""Makes a run's calls on the workers of a Ray cluster. All else stays with the one runner.

runner -> RayTarget -> RayLink  ~~  driver process: Pool  ~~  Actor: Worker -> the real target
"""

from contextlib import ExitStack

from gatewright.cluster.link import RayLink
from gatewright.cluster.parcel import pack
from gatewright.cluster.target import RayTarget
from gatewright.core.extras import require_extra
from gatewright.suite.settings import Suite
from gatewright.targets import Host, Target

__all__ = ["distribute"]


def distribute(
    arms: dict[str, Target], suite: Suite, host: Host, address: str, cleanup: ExitStack
) -> dict[str, Target]:
    """Stand-ins for the live arms. The cluster is joined when the first of them is opened."""
    require_extra("ray", "ray", "--ray")
    live = {name: target for name, target in arms.items() if target.live}
    if not live:
        return arms
    for target in live.values():
        _require_portable(target)
    link = RayLink(address, pack(live, suite, host), suite.settings.concurrency)
    cleanup.callback(link.end_driver)
    return arms | {name: RayTarget(target, name, link) for name, target in live.items()}


def _require_portable(target: Target) -> None:
    section = target.section
    if target.provider == "http" and section["start"].raw is not None:
        fix = "Start the app yourself, where the workers can reach it, and remove `start`."
        raise section["start"].error("with --ray, every worker would start the app on the same port", fix)
    if any(map(callable, section.raw.values())):
        fix = 'Name it by its file: {"python": "app.py:answer"}.'
        raise section.error(f"{target.label} is a function object, which cannot be sent to Ray", fix)
