"""The `judge` check: its settings, what it shows the model, and the digest that trust belongs to."""

from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import Field

from gatewright.checks.base import CASE_NAMES, CheckSettings, ModelCheck, Score, Unscored, template_values
from gatewright.checks.judge.prompt import INSTRUCTIONS, REMINDER, judge_messages
from gatewright.checks.judge.rubrics import PASS_OR_FAIL, RUBRICS, USUAL_EXHIBITS
from gatewright.checks.judge.scales import Dimensions, Labels, read_reply
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.errors import did_you_mean
from gatewright.suite.section import Section, Settings
from gatewright.suite.templating.template import Template
from gatewright.targets import Host
from gatewright.targets.providers.chat_model import ChatModel
from gatewright.targets.providers.options import ModelOptions

_MARKING = "Mark each dimension 0 if it is not met, 1 if it is partly met, and 2 if it is met:"
_NOT_FOR_JUDGES = frozenset({"fallback", "tools", "output_schema", "allow_truncated"})


class Dimension(Settings):
    rubric: str = Field(min_length=1, description="What a mark of 2 means.")
    weight: float = Field(default=1, gt=0, description="Its share of the judge's score.")


class JudgeSettings(CheckSettings, ModelOptions):
    judge: str | dict[str, str | Dimension] = Field(
        description=f"A rubric; one of {', '.join(RUBRICS)}; or dimensions to mark 0, 1 or 2, by name."
    )
    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = Field(
        None, description="Each label's score. Default: {pass: 1, fail: 0}."
    )
    context: str | None = Field(None, description="A template of the context, if the app reports none.")
    structured: bool = Field(True, description="Ask the provider to enforce the reply's form.")
    always: bool = Field(False, description="Also judge answers whose failed gate has decided the run.")


class Judge(ModelCheck):
    settings_type = JudgeSettings

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = section.parse(JudgeSettings)
        self.always, self.negated = settings.always, settings.negate
        self._shows, self._scale, self._wording = _read_rubric(section, settings)
        self.label_scores = self._scale.scores if isinstance(self._scale, Labels) else {}
        self.labels = list(self.label_scores)
        self.grades_the_answer = "answer" in self._shows
        self._rubric = Template(self._wording, section["judge"].where, CASE_NAMES)
        self._context = None if settings.context is None else Template.at(section["context"], CASE_NAMES)
        for option in settings.model_fields_set & _NOT_FOR_JUDGES:
            raise section[option].error(
                f"a judge has no `{option}`", "It is one model, with a fixed form of reply."
            )
        schema = self._scale.schema if settings.structured else None
        # Many cases may bring a judge of their own. Those with the same model share its connections.
        key = digest([settings.model_dump(include=set(ModelOptions.model_fields)), schema])
        if key not in host.judge_models:
            host.judge_models[key] = ChatModel(section, host, settings, output_schema=schema)
        self.model = host.judge_models[key]
        # Where the model is served, and what it costs, are not part of how it judges.
        model = [settings.model, settings.version, settings.params]
        prompt = [INSTRUCTIONS, REMINDER, self._wording, self._shows, settings.context, settings.structured]
        threshold = self.default_threshold if settings.threshold is None else settings.threshold
        self.digest = digest([model, prompt, self._scale, threshold, settings.negate])

    def label_for(self, score: float) -> str | None:
        own = 1 - score if self.negated else score
        fitting = [label for label, value in self.label_scores.items() if value == own]
        return fitting[0] if len(fitting) == 1 else "overruled" if self.labels else None

    def validate(self, case: Case) -> None:
        if "expected" in self._shows and case.expected is None:
            fix = "Give the case one, or limit the check with `where`."
            raise self.section.error("this rubric needs an expected answer, and there is none", fix)
        for template in filter(None, (self._rubric, self._context)):
            template.render(template_values(case))

    def request(self, answer: Answer, case: Case, *, again: bool = False) -> list[dict[str, str]] | Unscored:
        values = template_values(case)
        context = self._context.render(values) if self._context else list(answer.context)
        if "context" in self._shows and not context:
            return Unscored(
                "this rubric needs the retrieved context, and the app reported none. From Python, return "
                "`gatewright.Answer(text, context=[...])`; for an HTTP app, set `read.context`"
            )
        calls = [{"name": call.name, "arguments": call.arguments} for call in answer.tools]
        parts = {
            "input": _asked(answer, case),
            "expected": {"expected": case.expected},
            "context": {"context": context},
            "evidence": {
                name: value for name, value in (("context", context), ("tool_calls", calls)) if value
            },
            "answer": {"answer": answer.output},
        }
        exhibits = {name: value for shown in self._shows for name, value in parts[shown].items()}
        return judge_messages(self._rubric.text(values), self._scale.form, exhibits, case.input, again=again)

    def score(self, answer: Answer, case: Case) -> Score | Unscored:
        return read_reply(answer.output, self._scale, graded=answer.context)


def _asked(answer: Answer, case: Case) -> dict[str, Any]:
    """Of a conversation, only what came before the reply that is graded."""
    if not answer.turns:
        return {"input": case.input}
    earlier = [{"user": turn.user, "assistant": turn.output} for turn in answer.turns[:-1]]
    return ({"conversation": earlier} if earlier else {}) | {"input": answer.turns[-1].user}


def _read_rubric(
    section: Section, settings: JudgeSettings
) -> tuple[tuple[str, ...], Labels | Dimensions, str]:
    """What the judge is shown, what it may reply, and the rubric's template."""
    given, place = settings.judge, section["judge"]
    if isinstance(given, dict):
        if settings.labels or not given:
            raise place.error(
                "a rubric of dimensions needs at least one, and no `labels`", "They are marked 0 to 2."
            )
        parts = {
            name: Dimension(rubric=each) if isinstance(each, str) else each for name, each in given.items()
        }
        wording = "\n".join([_MARKING, *(f"{name}: {each.rubric}" for name, each in parts.items())])
        return USUAL_EXHIBITS, Dimensions({name: each.weight for name, each in parts.items()}), wording
    if rubric := RUBRICS.get(given.strip().lower()):
        if settings.labels and settings.labels.keys() != rubric.labels.keys():
            problem = f"the rubric {given!r} has the labels {', '.join(rubric.labels)}"
            raise section["labels"].error(problem, "Give a score to each of those, or write your own rubric.")
        return rubric.shows, _labels(section, settings.labels or rubric.labels), rubric.text
    if not given.strip() or get_close_matches(given.lower(), RUBRICS, cutoff=0.8):
        raise place.error(f"there is no built-in rubric {given!r}", did_you_mean(given, RUBRICS))
    return (
        USUAL_EXHIBITS,
        _labels(section, PASS_OR_FAIL if settings.labels is None else settings.labels),
        given,
    )


def _labels(section: Section, scores: dict[str, Any]) -> Labels:
    distinct = {label.strip().casefold() for label in scores} - {""}
    if len(set(scores.values())) < 2 or len(distinct) < len(scores):
        raise section["labels"].error(
            "these labels cannot tell answers apart", "Give two or more, with different scores."
        )
    return Labels(scores)
