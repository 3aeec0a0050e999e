import asyncio
import inspect
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from gatewright import SideEffectBlocked, effect


def plain(text):
    return [text]


async def coroutine(text):
    return [text]


def generator(text):
    yield text


async def async_generator(text):
    yield text


KINDS = [plain, coroutine, generator, async_generator]


def finish(result):
    async def collect():
        return [item async for item in result] if inspect.isasyncgen(result) else await result

    return list(result) if hasattr(result, "__iter__") else asyncio.run(collect())


@pytest.mark.parametrize("function", KINDS)
def test_a_function_keeps_its_kind_and_is_blocked_only_in_an_evaluation(function, monkeypatch):
    marked = effect("post")(function)
    for look in (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction):
        assert look(marked) == look(function)
    assert (inspect.signature(marked), finish(marked(text="a"))) == (inspect.signature(function), ["a"])
    monkeypatch.setenv("GATEWRIGHT_EVAL", "1")
    with pytest.raises(SideEffectBlocked):
        finish(marked("a"))
    assert finish(effect("post", stand_in=lambda text: [text * 2])(function)("a")) == ["aa"]


def test_methods_of_every_sort(monkeypatch):
    class Client:
        own = effect("post", stand_in=lambda self: self)(lambda self: "real")
        static = effect("post", stand_in=lambda: "drafted")(staticmethod(lambda: "real"))
        shared = effect("post", stand_in=lambda cls: cls)(classmethod(lambda cls: "real"))

    client = Client()
    assert [client.own(), client.static(), client.shared()] == ["real"] * 3
    monkeypatch.setenv("GATEWRIGHT_EVAL", "1")
    assert [client.own(), client.static(), client.shared()] == [client, "drafted", Client]


def test_an_async_generator_still_hears_exceptions():
    @asynccontextmanager
    @effect("checkpoint")
    async def transaction(log):
        try:
            yield
        except KeyError:
            log.append("rolled back")

    async def use(log):
        async with transaction(log):
            raise KeyError
        return log

    assert asyncio.run(use([])) == ["rolled back"]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: effect(plain),
        lambda: effect("post", stand_in=1),
        lambda: effect("post", stand_in=coroutine)(plain),
    ],
)
def test_misuse_is_refused_at_once(misuse):
    with pytest.raises(TypeError, match=r"name|stand_in"):
        misuse()


def test_production_imports_stay_light():
    script = """
import sys
before = set(sys.modules)
from gatewright import effect, in_evaluation, record_model_call
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"gatewright"}
    assert {"typing", "inspect", "asyncio", "gatewright.core"}.isdisjoint(loaded)
