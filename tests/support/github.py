"""A GitHub Actions job's variables for each kind of event, and a fake of the API for comments and issues."""

import json
from itertools import count

import pytest
from aiohttp import web

HOME, TOKEN, HEAD = "acme/shop", "ghs_madeUpForThisTest0123456789", "c0ffee" * 6 + "abcd"
BOT, PERSON = {"type": "Bot"}, {"type": "User"}


def pull_request(origin=HOME, author="ana"):
    head = {"sha": HEAD, "repo": origin and {"full_name": origin}}
    return {"pull_request": {"number": 7, "user": {"login": author}, "head": head}}


EVENTS = {
    "push": ("push", "ana", {}),
    "schedule": ("schedule", "ana", {}),
    "by hand": ("workflow_dispatch", "ana", {}),
    "internal": ("pull_request", "ana", pull_request()),
    "fork": ("pull_request", "eve", pull_request("eve/shop", "eve")),
    "dependabot": ("pull_request", "dependabot[bot]", pull_request(author="dependabot[bot]")),
}


def job_variables(folder, name, actor, payload):
    (folder / "event.json").write_text(json.dumps(payload))
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_REPOSITORY": HOME,
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_ACTOR": actor,
        "GITHUB_BASE_REF": "main" if name == "pull_request" else "",
    }


class FakeGitHub:
    def __init__(self, serve, folder):
        self.comments, self.issues, self.refuses, self._ids = [], [], False, count(1000)
        self.server, self.folder = serve(self._answer), folder
        self.summary = folder / "summary.md"

    def job(self, event):
        self.summary.write_text("")
        return job_variables(self.folder, *EVENTS[event]) | {
            "GITHUB_API_URL": self.server.url,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_TEMP": str(self.folder),
        }

    def _answer(self, seen):
        if self.refuses or seen.headers["Authorization"] != f"Bearer {TOKEN}":
            return web.json_response({"message": "Resource not accessible by integration"}, status=403)
        query = seen.raw.query
        size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
        match seen.raw.method, *seen.raw.path.removeprefix(f"/repos/{HOME}/").split("/"):
            case "GET", "issues":
                return [issue for issue in self.issues if issue["state"] == "open"]
            case "GET", "issues", number, "comments":
                return [each for each in self.comments if each["on"] == number][size * (page - 1) :][:size]
            case "POST", "issues":
                return self._add(self.issues, seen.json, number=len(self.issues) + 1, state="open")
            case "POST", "issues", number, "comments":
                return self._add(self.comments, seen.json, on=number)
            case "PATCH", "issues", "comments", named:
                post = next(each for each in self.comments if each["id"] == int(named))
            case "PATCH", "issues", number:
                post = self.issues[int(number) - 1]
            case _:
                return web.json_response({"message": "Not Found"}, status=404)
        post.update(seen.json)
        return post

    def _add(self, posts, given, **more):
        posts.append({"id": next(self._ids), "user": BOT, **given, **more})
        return posts[-1]


@pytest.fixture
def github(serve, tmp_path_factory):
    return FakeGitHub(serve, tmp_path_factory.mktemp("runner"))
