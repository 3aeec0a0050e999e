"""From evidence to a decision: gates, the verdict and the exit code. No I/O."""

from gatewright.policy.decision import decide
from gatewright.policy.evidence import Evidence
from gatewright.policy.gates import BUILT_IN_GATES
from gatewright.policy.ledger import ArmPlan
from gatewright.policy.metrics import GATE_METRICS
from gatewright.policy.rules import Limit, Policy, Rules

__all__ = ["BUILT_IN_GATES", "GATE_METRICS", "ArmPlan", "Evidence", "Limit", "Policy", "Rules", "decide"]
