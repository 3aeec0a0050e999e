"""A seeded project of any size, with a file for every command to work on."""

import csv
import json
import random
import subprocess
from itertools import accumulate

from benchmarks.tools import MODEL, write_lines

ALPHABETS = (
    "abcdefghijklmnopqrstuvwxyz",
    "абвгдежзиклмнопрстуфхцчшыэюя",
    "ابتثجحخدذرزسشصضطعغفقكلمنهوي",
    "कखगघचछजझटठडढतथदधनपफबभमयरलवशसह",
    "".join(map(chr, range(0x4E00, 0x5600))),
)
VOCABULARY = 5000
ZIPF = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
SLICES = {"topic": 30, "product": 25, "channel": 20, "region": 12, "tier": 3, "customer": 200}
ROWS_A_CASE = 10
CHECKS = [
    "contains",
    {"contains": ["as an AI", "I cannot", "не могу"], "negate": True, "ignore_case": True},
    {"regex": r"order \d+"},
    {"number": "{{ input.order }}", "extract": r"order (\d+)"},
    {"equals": "{{ input.order }}", "extract": r"order (\d+)"},
    {"similar": "{{ input.passage }}", "threshold": 0.5},
    {"python": "app.py:variety", "threshold": 0.1},
    {"max_length": 20_000, "gate": True},
]
APP = """
def old(input):
    return f"{input['question']} {input['passage']} {input['question']} order {input['order']}"

def new(input):
    return f"{input['question']} {input['passage']} order {input['order']}"

def variety(output, case):
    words = output.split()
    return len(set(words)) / len(words)
"""
EVALUATE = f"""
import app
from gatewright import evaluate

evaluate("cases.jsonl", app.new, baseline=app.old, checks={CHECKS}, repeats=2).raise_for_verdict()
"""


class Prose:
    """Made-up words in five scripts, as unevenly frequent as real ones."""

    def __init__(self):
        self.random = random.Random(0)
        self._languages = [[self._word(letters) for _ in range(VOCABULARY)] for letters in ALPHABETS]

    def _word(self, letters):
        length = self.random.randint(2, 9) if len(letters) < 100 else self.random.randint(1, 3)
        return "".join(self.random.choices(letters, k=length))

    def text(self, number, words):
        language = self._languages[number % len(self._languages)]
        length = self.random.randint(words // 2, words * 3 // 2)
        return " ".join(self.random.choices(language, cum_weights=ZIPF, k=length))

    def slices(self):
        return {key: f"{key}-{self.random.randrange(values)}" for key, values in SLICES.items()}

    def cases(self, count):
        for number in range(count):
            asked = {"question": self.text(number, 20), "passage": self.text(number, 300), "order": number}
            yield {"id": f"case-{number}", "input": asked, "expected": f"order {number}", **self.slices()}


def write_project(folder, cases, base_url):
    prose = Prose()
    write_suite(folder, prose, cases, base_url)
    write_tables(folder, prose, cases * ROWS_A_CASE)
    write_promptfoo(folder, prose, cases, base_url)
    write_repository(folder / "repository", prose, cases)


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False))


def write_suite(folder, prose, cases, base_url):
    write_lines(folder / "cases.jsonl", prose.cases(cases))
    write_lines(folder / "curated.jsonl", prose.cases(cases))
    records = (
        case | {"output": f"{case['input']['passage']} {case['expected']}"} for case in prose.cases(cases)
    )
    write_lines(folder / "records.jsonl", records)
    (folder / "app.py").write_text(APP)
    (folder / "evaluation.py").write_text(EVALUATE)
    model = {"model": f"openai/{MODEL}", "base_url": base_url}
    answer = "{{ input.passage }} order {{ input.order }}"
    suite = {"name": "benchmark", "dataset": "cases.jsonl", "checks": CHECKS, "concurrency": 32}
    suite["candidate"] = model | {"prompt": answer}
    phase = {"name": "all", "concurrency": 4, "requests": cases}
    write_json(folder / "load.yaml", suite | {"load": {"phases": [phase]}})
    suite["baseline"] = model | {"prompt": "{{ input.question }} " + answer}
    write_json(folder / "gatewright.yaml", suite | {"repeats": 2, "monitor": {"min_count": 10}})


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def write_tables(folder, prose, count):
    draw = prose.random.random
    for name, power in (("old.csv", 1), ("new.csv", 0.5)):
        rows = (
            (
                f"случай-{number // 2}",
                number % 2,
                draw() ** power,
                f"{draw() / 100:.6f}",
                round(500 + 900 * draw()),
            )
            for number in range(count)
        )
        write_table(folder / name, ("id", "repeat", "score", "cost_usd", "latency_ms"), rows)
    labels = (
        (
            number,
            human := draw() < 0.7,
            human ^ (draw() < 0.1),
            prose.text(number, 20),
            *prose.slices().values(),
        )
        for number in range(count)
    )
    write_table(folder / "labels.csv", ("id", "human", "judge", "reason", *SLICES), labels)


def write_promptfoo(folder, prose, cases, base_url):
    """The tests are inline, in block YAML, as people write them."""
    provider = {"id": f"openai:chat:{MODEL}", "config": {"apiBaseUrl": base_url}}
    with (folder / "promptfooconfig.yaml").open("w") as file:
        file.write("prompts: ['{{ question }} {{ passage }}']\n")
        file.write(f"providers: [{json.dumps(provider)}]\ntests:\n")
        for case in prose.cases(cases):
            file.write("  - vars:\n")
            file.writelines(f"      {name}: {value}\n" for name, value in case["input"].items())
            file.write("    assert:\n")
            for kind in ("contains", "not-icontains", "regex"):
                file.write(f"      - type: {kind}\n        value: {case['expected']}\n")


def write_repository(folder, prose, cases):
    """A source file and a test for each case, a page for ten, a service for 100. Half of the files change."""
    names = [f"service{number}" for number in range(max(1, cases // 100))]
    layer = {"run": "cp saved/* .", "junit": "junit.xml", "coverage": "lcov.info"}
    services = {
        name: {"paths": [f"{name}/"], "needs": names[:at][-2:], "tests": {"unit": layer}}
        for at, name in enumerate(names)
    }
    files = [folder / names[number % len(names)] / f"src/module{number}.py" for number in range(cases)]
    for name in names:
        write_service(folder / name, [file.stem for file in files if file.parts[-3] == name])
    write_pages(folder / "docs", prose, cases // 10)
    write_json(folder / "gatewright.ci.yaml", {"services": services})
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    subprocess.run([*git, "init", "-q"], cwd=folder, check=True)
    for version, changed in enumerate((files, files[::2])):
        for file in changed:
            file.write_text(f"VERSION = {version}\n")
        for arguments in (["add", "."], ["commit", "-qm", f"Version {version}"]):
            subprocess.run([*git, *arguments], cwd=folder, check=True)


def write_service(folder, modules):
    for part in ("src", "saved"):
        (folder / part).mkdir(parents=True)
    tests = "".join(f'<testcase classname="{name}" name="проверка {name}" time="0.1"/>' for name in modules)
    (folder / "saved/junit.xml").write_text(f'<testsuite name="unit">{tests}</testsuite>')
    lines = "".join(f"DA:{line},{line % 4}\n" for line in range(1, 101))
    (folder / "saved/lcov.info").write_text(
        "".join(f"SF:src/{name}.py\n{lines}end_of_record\n" for name in modules)
    )


def write_pages(folder, prose, pages):
    folder.mkdir()
    for page in range(pages):
        links = (f"[more](page{prose.random.randrange(pages)}.md#part-{part})" for part in range(10))
        parts = (f"## Part {part}\n\n{prose.text(page, 80)} {link}\n" for part, link in enumerate(links))
        (folder / f"page{page}.md").write_text("\n".join(parts))
