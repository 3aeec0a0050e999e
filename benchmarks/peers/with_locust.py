"""Sends `--requests` requests with Locust's fastest client, and parses and checks each stream."""

import json
from itertools import cycle, islice
from pathlib import Path

from locust import FastHttpUser, events, task
from locust.exception import StopUser

CASES = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]
tally = {"right": 0, "done": 0}


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--requests", type=int)


@events.test_start.add_listener
def queue_cases(environment):
    Chatter.queue = islice(cycle(CASES), environment.parsed_options.requests)


@events.quitting.add_listener
def require_all_right(environment):
    environment.process_exit_code = int(tally["right"] != environment.parsed_options.requests)


class Chatter(FastHttpUser):
    @task
    def chat(self):
        if (case := next(self.queue, None)) is None:
            raise StopUser
        try:
            if self.is_answered(case):
                tally["right"] += 1
        finally:
            tally["done"] += 1
            if tally["done"] == self.environment.parsed_options.requests:
                self.environment.runner.greenlet.spawn(self.environment.runner.quit)

    def is_answered(self, case):
        found = {"thinking": [], "answer_delta": [], "answer": [], "complete": []}
        for line in self.client.iter_lines("/chat", "POST", json={"input": case["input"]}):
            if line.startswith("event: "):
                name = line[7:]
            elif line.startswith("data: "):
                found[name].append(json.loads(line[6:]))
        routed = [event["tool"] for event in found["thinking"]] == [case["metadata"]["tool"]]
        return routed and case["expected"] in found["answer"][0]["text"] and bool(found["complete"])
