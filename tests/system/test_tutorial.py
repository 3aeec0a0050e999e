"""The tutorial's own suite and commands, against a scripted provider."""

import re
import shlex
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()


def provider(seen):
    """The old prompt knows half of the orders, the new one all, and the judge compares with the expected."""
    system, order = seen.json["messages"][0]["content"], re.search(r"order (\d+)", seen.prompt)[1]
    if "response_format" in seen.json:
        right = seen.prompt.count(f"depot {order}") == 2
        return '{"reason": "compared", "label": "%s"}' % ("pass" if right else "fail")
    return f"At depot {order}." if "fact first" in system or int(order) % 2 else "No idea."


def commands(text):
    return [shlex.split(line) for line in re.findall(r"^(?:gatewright|git) .*$", text, re.MULTILINE)]


def label_some_answers(project):
    """With labels that are true by construction."""
    trials = [each for each in project.cli("report").trials if each["arm"] == "baseline"][:60]
    labels = [
        f"{t['case_id']},{t['output']},{'pass' if 'depot' in t['output'] else 'fail'}\n" for t in trials
    ]
    project.write("labels.csv", "id,output,human\n" + "".join(labels))


def test_the_tutorial_leads_to_a_promotion_and_a_gate(project, repository, serve):
    env = {"OPENAI_BASE_URL": f"{serve(provider).url}/v1", "OPENAI_API_KEY": "not-a-real-key"}
    rows = [f"c{n},Where is order {n}?,depot {n},{'ab'[n % 2]}\n" for n in range(300)]
    project.write("cases.csv", "id,input,expected,topic\n" + "".join(rows))
    suite = project.write("gatewright.yaml", re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])

    def follow(steps):
        for program, *arguments in steps:
            if program == "git":
                repository.git(*arguments)
                continue
            if arguments[0] == "calibrate":
                label_some_answers(project)
            ran = project.cli(*arguments, env=env, out=False)
            assert ran.code == 0, ran.printed

    to_a_promotion, to_a_gate = map(commands, PAGE.split("## 7."))
    follow(to_a_promotion)
    result = project.cli("report").result
    assert (result["lane"], result["verdict"]) == ("promotion", "PROMOTE")

    suite.write_text(re.sub(r"baseline:\n(  .*\n)+", "", suite.read_text()))
    follow(to_a_gate[:-1])
    assert "secrets.OPENAI_API_KEY" in Path(".github/workflows/evaluation-smoke.yml").read_text()
    suite.write_text(suite.read_text().replace("fact first", "fact last"))
    worse = project.cli(*to_a_gate[-1][1:], env=env)
    assert (worse.code, worse.result["verdict"]) == (1, "REJECT")
