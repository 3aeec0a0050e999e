"""The built-in rubrics. Their wording is part of a judge's digest: changing it ends users' calibrations."""

from dataclasses import dataclass, field

PASS_OR_FAIL = {"pass": 1.0, "fail": 0.0}


@dataclass(frozen=True)
class Rubric:
    """`shows` lists what the judge is given. `expected` and `context` are required where they are listed."""

    text: str
    shows: tuple[str, ...]
    labels: dict[str, float] = field(default_factory=PASS_OR_FAIL.copy)


RUBRICS = {
    "relevance": Rubric(
        "Decide how well the answer addresses the input.\n"
        "relevant: it addresses all that was asked.\n"
        "partially_relevant: it addresses some of it, or buries it in other matters.\n"
        "not_relevant: it addresses something else, or nothing.\n"
        "hallucinated: it states made-up facts, or facts that its context or tool calls contradict.",
        ("input", "evidence", "answer"),
        {"relevant": 1.0, "partially_relevant": 0.5, "not_relevant": 0.0, "hallucinated": 0.0},
    ),
    "correctness": Rubric(
        "Pass if the answer gives the substance of the expected answer and contradicts none of it. "
        "Wording, length and further true details do not matter.",
        ("input", "expected", "answer"),
    ),
    "faithfulness": Rubric(
        "Pass if the context supports every factual claim in the answer. Fail if any claim is absent from "
        "the context or contradicts it, even one that is true. "
        "Saying that the context has no answer is no claim.",
        ("input", "context", "answer"),
    ),
    "context_relevance": Rubric(
        "Pass if the context holds the information that is needed to respond to the input. "
        "Fail if it is about other matters, or leaves out something essential.",
        ("input", "context"),
    ),
}
# For a rubric of the user's own: "evidence" is the context and tool calls, where there are any.
USUAL_EXHIBITS = ("input", "evidence", "answer")
