import time

from tests.support.project import echo_cases

APP = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(timeout=60)))

def answer(question):
    with provider.get_tracer("app").start_as_current_span("retrieve", attributes={"question": question}):
        return question
"""


def test_a_real_receiver_shows_each_trial_with_the_right_parents(project, serve, phoenix):
    project.write("app.py", APP)
    project.suite(3, name="shop", baseline=serve().model(), candidate={"python": "app.py:answer"}, otlp={})
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": phoenix.url}
    project.cli("run", env=env)
    assert project.cli("sync", env=env, out=False).code == 0
    deadline = time.monotonic() + 120
    while len(spans := phoenix.spans()) < 15 and time.monotonic() < deadline:
        time.sleep(0.2)

    def place(span):
        return span["context"]["trace_id"], span["context"]["span_id"]

    roots = {place(span): span for span in spans if not span["parent_id"]}
    children = [(roots[place(span)[0], span["parent_id"]], span) for span in spans if span["parent_id"]]
    families = [("baseline", "chat gpt-5.4-mini"), ("candidate", "python"), ("candidate", "retrieve")]
    assert len(roots) == 6
    assert sorted(
        (root["attributes"]["input.value"], root["name"], child["name"]) for root, child in children
    ) == [(case["input"], f"shop {arm}", child) for case in echo_cases(3) for arm, child in families]
    for root, child in children:
        if child["name"] == "retrieve":
            assert child["attributes"]["question"] == root["attributes"]["input.value"]
        elif child["name"] != "python":
            assert child["attributes"]["gen_ai.usage.input_tokens"] == 10
