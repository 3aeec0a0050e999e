"""The things that get evaluated. A module for each kind; each makes one attempt and never retries."""

from gatewright.suite.kinds import Kinds
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target, TargetSettings

__all__ = ["TARGET_KINDS", "Host", "Request", "Target", "TargetSettings", "build_target"]

TARGET_KINDS = Kinds("target", TargetSettings)


def build_target(section: Section, host: Host) -> Target:
    target: Target = TARGET_KINDS.load(TARGET_KINDS.pick(section))(section, host)
    return target
