"""What a browser's run is evidence of, in words that cannot be taken for more."""

from typing import NamedTuple

from gatewright.core.basis import Basis
from gatewright.core.browser import Evidence
from gatewright.core.result import Result
from gatewright.reports.tables import Tone, arm_title

_NO_PROOF = "This is no proof that the live site works."
_MEANINGS: dict[Evidence, str] = {
    "fixture": f"Only saved pages were examined. {_NO_PROOF}",
    "replay": f"The site was a recording. {_NO_PROOF}",
    "dry-run": f"No submit was sent to the site. {_NO_PROOF}",
    "live": "Actions were not held back from the real site.",
}


class Banner(NamedTuple):
    headline: str
    meaning: str
    tone: Tone

    def __str__(self) -> str:
        return f"{self.headline} {self.meaning}"


def banner_of(result: Result) -> Banner | None:
    if not (basis := result.evidence):
        return None
    arms = {name: arm.evidence for name, arm in result.distinct_arms.items()}
    differing = arms if len(set(arms.values())) > 1 else {}
    each = (f"{arm_title(name)}: {own or 'no browser'}." for name, own in differing.items())
    return Banner(f"Evidence: {basis}.", " ".join([_MEANINGS[basis.kind], *each]), tone_of_basis(basis))


def tone_of_basis(basis: Basis) -> Tone:
    return "plain" if basis.kind == "live" and not basis.dirty else "warn"
