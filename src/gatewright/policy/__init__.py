"""From evidence to a decision: gates, the verdict and the exit code. No I/O."""

from gatewright.policy.decision import decide
from gatewright.policy.evidence import Evidence
from gatewright.policy.gates import BUILT_IN_GATES
from gatewright.policy.ledger import ArmPlan
from gatewright.policy.load.comparison import compare_loads, load_comparison
from gatewright.policy.load.decision import decide_load
from gatewright.policy.load.evidence import LoadEvidence, PhasePlan, PhaseRun
from gatewright.policy.looks import LOOKS, Look
from gatewright.policy.metrics import GATE_METRICS, GRADES, HUMAN, LOAD_METRICS, Metric, metric_named
from gatewright.policy.planning import detectable_change, fewest_cases_to_promote
from gatewright.policy.rules import Limit, Policy, Rules
from gatewright.policy.stopping import is_behind, may_stop

__all__ = [
    "BUILT_IN_GATES",
    "GATE_METRICS",
    "GRADES",
    "HUMAN",
    "LOAD_METRICS",
    "LOOKS",
    "ArmPlan",
    "Evidence",
    "Limit",
    "LoadEvidence",
    "Look",
    "Metric",
    "PhasePlan",
    "PhaseRun",
    "Policy",
    "Rules",
    "compare_loads",
    "decide",
    "decide_load",
    "detectable_change",
    "fewest_cases_to_promote",
    "is_behind",
    "load_comparison",
    "may_stop",
    "metric_named",
]
