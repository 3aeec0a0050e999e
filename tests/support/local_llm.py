"""Real language models: SmolLM2, served by llama.cpp. `.ci/parts/` installs both."""

import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.parts import require
from tests.support.server_process import ServerProcess, free_port

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatewright-ci"
LLAMA_SERVER = Path(os.environ.get("GATEWRIGHT_TEST_LLAMA_SERVER", CACHE / "llama/bin/llama-server"))
MODELS = Path(os.environ.get("GATEWRIGHT_TEST_MODELS", CACHE / "models"))

# The models' own chat template silently drops `tools`.
TOOLS_TEMPLATE = Path(__file__).with_name("tools_template.jinja")


def is_healthy(address):
    try:
        with build_opener(ProxyHandler({})).open(f"{address}/health", timeout=5):
            return True
    except OSError:
        return False


def llama_command(size, port, tools):
    model = MODELS / f"{size}.gguf"
    require(LLAMA_SERVER.is_file(), f"llama.cpp is not at {LLAMA_SERVER}")
    require(model.is_file(), f"the model is not at {model}")
    return [
        LLAMA_SERVER,
        *("--model", model, "--alias", f"smollm2-{size.lower()}"),
        *("--host", "127.0.0.1", "--port", str(port), "--offline"),
        *("--ctx-size", "4096", "--parallel", "2", "--threads", "1", "--jinja"),
        *(("--chat-template-file", TOOLS_TEMPLATE) if tools else ()),
    ]


@pytest.fixture(scope="session")
def local_llm(tmp_path_factory):
    """`local_llm("135M")` or `local_llm("360M", tools=True)` gives that model's base URL.

    The server starts on first use, and calls its model `smollm2-135m` or `smollm2-360m`.
    """
    with ExitStack() as running:

        @cache
        def base_url(size, *, tools=False):
            port = free_port()
            address = f"http://127.0.0.1:{port}"
            log = tmp_path_factory.mktemp("llama") / "log"
            server = ServerProcess(llama_command(size, port, tools), log, lambda: is_healthy(address))
            server.start()
            running.callback(server.stop)
            return f"{address}/v1"

        yield base_url
