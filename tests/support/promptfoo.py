"""Runs real promptfoo and the imported suite on a config, against one server, and prints what each found.

Start it in a network namespace that has only loopback. `.ci/parts/promptfoo.sh` installs promptfoo.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import ascii_lowercase

from openpyxl import Workbook

from gatewright.files.yaml import load_yaml
from tests.support.project import GATEWRIGHT
from tests.support.server import Server, completion

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
PROGRAM = CACHE / "gatewright-bench/promptfoo/bin/promptfoo"
CONFIGS = Path(__file__).with_name("promptfoo_configs")
OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")


def text_of(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def gist(body):
    """What is left of a request when each tool speaks to a provider in its own way."""
    options = body | body.get("options", {})
    limit = options.get("max_tokens") or options.get("max_completion_tokens") or options["num_predict"]
    return [body["model"], text_of(body), options["temperature"], limit]


def write_workbook(path):
    book = Workbook()
    rows = [["say", "__expected"], [" hi ", "hi"], [0.5, "0.5"], [True, "true"], [7, "contains: 8"]]
    for row in rows:
        book.active.append(row)
    book.active["A3"].number_format = "0%"
    book.save(path)


async def answer(seen):
    """An app and a model that echo, embeddings that count letters, and a grader that is told its verdict."""
    body = seen.json
    if seen.raw.path == "/app":
        return {"answer": body}
    if seen.raw.path.endswith("/embeddings"):
        vector = [body["input"].count(letter) for letter in ascii_lowercase]
        return {"data": [{"embedding": vector}], "usage": {"prompt_tokens": 2, "total_tokens": 2}}
    if told := re.search(r"GRADE-(\w+)-(\d)", seen.body.decode()):
        verdict = {"reason": "as told", "score": int(told[2]) / 10}
        verdict |= {} if told[1] == "none" else {"pass": told[1] == "yes"}
        return "I cannot say." if told[1] == "junk" else json.dumps(verdict)
    said = text_of(body).removeprefix("Repeat: ")
    await asyncio.sleep(3 if said == "slow" else 0)
    tokens, end = (10, 50_000 if said == "costly" else 5), "length" if "cut" in said else "stop"
    if seen.raw.path == "/v1/messages":
        content, usage = [{"type": "text", "text": said}], {"input_tokens": 10, "output_tokens": 5}
        return {"model": body["model"], "content": content, "stop_reason": "end_turn", "usage": usage}
    if seen.raw.path == "/api/chat":
        return {"message": {"role": "assistant", "content": said}, "done": True}
    return completion(said, tokens=tokens, model=body["model"], finish_reason=end)


def both(name, root):
    folder, server = shutil.copytree(CONFIGS / name, root / name), Server(answer)
    write_workbook(folder / "tests.xlsx")
    compared = gist if name == "models" else dict
    env = {
        "PATH": os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.defpath]),
        "HOME": str(folder),
        "SERVER": server.url,
        "OLLAMA_BASE_URL": server.url,
        **{f"{each}_API_KEY": "not-a-real-key" for each in ("OPENAI", "ANTHROPIC", "AZURE", "OPENROUTER")},
        **{f"PROMPTFOO_DISABLE_{each}": "true" for each in OFF},
    }

    def run(*command, cwd, codes):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=240)
        assert done.returncode in codes, f"{name}: {done.stdout[-3000:]}{done.stderr[-3000:]}"
        # The graders' prompts are each tool's own.
        sent = sorted(
            json.dumps(compared(each.json), sort_keys=True)
            for each in server.seen
            if b"GRADE" not in each.body
        )
        server.seen.clear()
        return sorted({each.replace("max_completion_tokens", "max_tokens") for each in sent})

    flags = ["--no-cache", "--no-table", "--no-write", "--no-share", "--output", "theirs.json"]
    theirs_sent = run(PROGRAM, "eval", *flags, cwd=folder, codes=(0, 100))
    out = root / "suites" / name
    run(GATEWRIGHT, "import", "promptfoo", f"{name}/promptfooconfig.yaml", "--out", out, cwd=root, codes=(0,))
    ours_sent = run(GATEWRIGHT, "run", "--out", "run", cwd=out, codes=(0, 1, 3))
    server.close()
    suite, ids = (
        load_yaml(out / "gatewright.yaml").data,
        [each["id"] for each in load_yaml(out / "cases.yaml").data],
    )
    arms = [*(["baseline"] if "baseline" in suite else []), *suite.get("candidates", ["candidate"])]
    results = json.loads((folder / "theirs.json").read_text())["results"]["results"]
    trials = map(json.loads, (out / "run/trials.jsonl").read_text().splitlines())
    return {
        "promptfoo": {
            f"{ids[each['testIdx']]} {arms[each['promptIdx']]}": each["success"] for each in results
        },
        "gatewright": {f"{each['case_id']} {each['arm']}": each["accepted"] is True for each in trials},
        "requests": [theirs_sent, ours_sent],
    }


if __name__ == "__main__":
    root, *names = sys.argv[1:]
    with ThreadPoolExecutor(3) as pool:
        print(json.dumps(dict(zip(names, pool.map(lambda name: both(name, Path(root)), names), strict=True))))
