"""The redactor of a run: the secrets that its environment gave out, and the suite's own patterns."""

from collections.abc import Callable

from gatewright.core.redaction import MASK, Redactor
from gatewright.suite.environment import Environment
from gatewright.suite.patterns import REGEX_SECONDS, compile_regex
from gatewright.suite.section import Section
from gatewright.suite.settings import Suite


def redactor_of(environment: Environment, suite: Suite | None = None) -> Redactor:
    patterns = [_substitution(each) for each in suite.section["redact"]] if suite else []
    return Redactor(environment.secrets, patterns)


def _substitution(section: Section) -> Callable[[str], str]:
    pattern = compile_regex(str(section.value()), section.where)
    if pattern.match(""):
        raise section.error(
            "this pattern matches everywhere, since it matches the empty text", "Use + for *."
        )

    def substitute(text: str) -> str:
        try:
            return pattern.sub(MASK, text, timeout=REGEX_SECONDS)
        except TimeoutError:  # text that could not be searched is not kept
            return MASK

    return substitute
