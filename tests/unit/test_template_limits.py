"""Every way in which a template can make much from little is refused before the memory is taken."""

import tracemalloc

import pytest

from gatewright.core.errors import InputError
from gatewright.suite.templating import sandbox
from gatewright.suite.templating.template import Template

MB = 2**20
VALUES = {"input": "a\tb\n" * 5000}
DOUBLED = (
    "{%% set n = namespace(x=input) %%}{%% for _ in range(60) %%}{%% set n.x = %s %%}{%% endfor %%}{{ n.x }}"
)
EXPRESSIONS = """
    input * 9999; 9999 * [input]; input | center(99999999); input.ljust(99999999)
    input.encode().zfill(99999999); '%*d' % (-99999999, 1)
    input | indent(9999); input | indent(width=input); input.expandtabs(9999); (1).to_bytes(99999999, 'big')
    input | replace('a', input); input | replace(new=input, old=''); input.replace('', input)
    input | join(input); input | map('upper') | join(d=input); input.join(input)
    input.join(input | map('upper'))
    '%99999999d' % 1; '%*d' % (99999999, 1); '%.99999999f' | format(1); ('%(a)s' * 9999) % {'a': input}
    '{:99999999}'.format(1); '{:{}}'.format(1, 99999999); ('{0}' * 9999).format(input)
    '{a:{b}}'.format_map({'a': 1, 'b': 99999999}); input.translate({97: input}); [[1]] | tojson(99999999)
    input | wordwrap(1, wrapstring=input); [1] | batch(99999999, 0) | list; [1] | slice(99999999) | list
    input | map('center', 9999) | list; 1 | round(99999999, 'ceil'); 9 ** 9999; range(99999) | list
"""


@pytest.mark.parametrize(
    "source",
    [
        *(f"{{{{ {each} }}}}" for line in EXPRESSIONS.strip().splitlines() for each in line.split("; ")),
        *(
            DOUBLED % each
            for each in ("n.x ~ n.x", "n.x + n.x", "[n.x, n.x]", "{1: n.x, 2: n.x}", "n.x, n.x")
        ),
        "{% for _ in input %}{{ input }}{% endfor %}",
        "{% for _ in input %}" + "text " * 1000 + "{% endfor %}",
        "{% set kept %}{% for _ in input %}{{ input }}{% endfor %}{% endset %}",
        "{% macro m(n) %}{{ input }}{{ m(n - 1) ~ m(n - 1) if n else '' }}{% endmacro %}{{ m(14) }}",
    ],
    ids=lambda source: source[:70],
)
def test_a_template_that_swells_is_refused_in_time(source, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_MADE_BYTES", MB // 4)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="it makes"):
            Template(source, "suite:1", ["input"]).render(VALUES)
        assert tracemalloc.get_traced_memory()[1] < 16 * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("{% for a in input %}{% for b in input if not b %}{% endfor %}{% endfor %}", "it takes more"),
        (
            "{% macro m(n) %}{% if n and m(n - 1) == m(n - 1) %}{% endif %}{% endmacro %}{{ m(50) }}",
            "it takes",
        ),
        ("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}", "without end"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "without end"),
        ("{% for a in [1] %}" * 30 + "{% endfor %}" * 30, "nested too deeply"),
        ("{{ " + "9" * 5000 + " }}", "too many digits"),
    ],
    ids=lambda text: text[:50],
)
def test_a_template_that_never_ends_is_refused(source, problem, monkeypatch):
    monkeypatch.setattr(sandbox, "TEMPLATE_SECONDS", 0.2)
    with pytest.raises(InputError, match=problem):
        Template(source, "suite:1", ["input"]).render(VALUES)


@pytest.mark.parametrize(
    "source", ["""'{"id": 123456789, "q": %s}' % 1""", """'{{"id": 123456789, "q": {}}}'.format(1)"""]
)
def test_a_number_in_the_text_is_no_width(source):
    assert Template("{{ " + source + " }}!", "suite:1", []).text({}) == '{"id": 123456789, "q": 1}!'


def test_the_limits_hold_for_each_rendering_anew():
    source = "{% for doc in input %}{{ loop.index }}/{{ loop.length }} {{ doc.text | trim }}\n{% endfor %}"
    template, documents = Template(source, "suite:1", ["input"]), [{"text": "a" * 16_000}] * 1000
    for _ in range(3):
        assert template.text({"input": documents}).endswith(f"1000/1000 {'a' * 16_000}\n")
