"""Where a workflow installs Gatewright from. Never a registry: the name there could be anybody's."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from gatewright.core.errors import InputError
from gatewright.files.git import Git

# No user name or password, but for SSH's `git@`. Nothing that YAML or a workflow expression would read.
_GIT_URL = re.compile(
    r"git\+(https://|ssh://git@)[\w.-]+(:\d+)?/[\w.~%/+@-]+(#subdirectory=[\w./-]+)?", re.ASCII
)
_IN_REPOSITORY = re.compile(r"\./[\w./+-]*", re.ASCII)


def source_given(text: str) -> str:
    if not (_GIT_URL.fullmatch(text) or _IN_REPOSITORY.fullmatch(text)):
        fix = (
            "Write git+https://HOST/PATH@COMMIT, without a password, or ./PATH to a wheel or a copy in here."
        )
        raise InputError("--install-from", "this is neither a git URL nor a path in the repository", fix)
    return text


def installed_from() -> str | None:
    return source_in(distribution("gatewright").read_text("direct_url.json") or "{}")


def source_in(direct_url: str) -> str | None:
    """The very commit that pip recorded (PEP 610), if a runner could reach it too."""
    record = json.loads(direct_url)
    if "dir_info" in record:
        record = _record_of_clone(Git(Path(unquote(urlsplit(record["url"]).path))))
    if (origin := record.get("vcs_info", {})).get("vcs") != "git":
        return None
    url = urlsplit(record["url"])
    host = ("git@" if url.scheme == "ssh" else "") + url.netloc.rpartition("@")[2]
    inside = f"#subdirectory={record['subdirectory']}" if "subdirectory" in record else ""
    source = f"git+{url.scheme}://{host}{url.path}@{origin['commit_id']}{inside}"
    return source if _GIT_URL.fullmatch(source) else None


def _record_of_clone(git: Git) -> dict[str, Any]:
    """After `pip install .`: the clone's commit, as if pip had fetched it, provided that `origin` has it."""
    url = git.answer("config", "--get", "remote.origin.url")
    pushed = git.answer("for-each-ref", "--contains=HEAD", "refs/remotes/origin")
    # An unpacked copy may lie inside some other project's repository.
    if not (url and pushed) or git.answer("rev-parse", "--show-prefix"):
        return {}
    url = re.sub(r"^(git@[\w.-]+):", r"ssh://\1/", url)
    return {"url": url, "vcs_info": {"vcs": "git", "commit_id": git.commit("HEAD")}}


def doubts_about(source: str | None) -> list[str]:
    if source is None:
        return ["set SOURCE to where Gatewright is installed from. Every job fails until then."]
    if source.startswith("./"):
        return []
    doubts = [] if re.search("@[0-9a-f]{40}(#|$)", source) else ["pin SOURCE to a full commit id."]
    return doubts + (["give the runner an SSH key for SOURCE."] if source.startswith("git+ssh") else [])
