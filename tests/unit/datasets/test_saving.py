from pathlib import Path

import pytest

from gatewright.core.errors import InputError
from gatewright.datasets import load_dataset
from gatewright.datasets.saving import save_splits

# Each file as it is after saving. What stands between « and » was added, and between ⟦ and ⟧ removed.
FILES = [
    ("a.csv", 'id,Input,n«,split»\n1,"a, ""b""\nc",007«,dev»\n\n2,5" nail«,,dev»'),
    (
        "a.csv",
        "\ufeffsep=;\r\nMy cases\r\ninput;n«;split»\r\né;1,5«;dev»\r\n;\r\ninput;n«;split»\r\nb;«;dev»\r\n",
    ),
    ("a.csv", 'Split,input\ntest,a\n«dev»,b\n⟦""⟧«dev»,c\n'),
    ("a.csv", "input,n,split\na,1«,dev»\nb,2,«dev»\n"),
    ("a.csv", 'id, input«, split»\r1, "a, b"«, dev»\r'),
    ("a.csv", ",input,,«,split»\n0,a,,«,dev»\n"),
    ("a.csv", "input«,split»\na«,dev»\ninput«,dev»\n"),
    ("a.tsv", "input\tn«\tsplit»\na,b\t1«\tdev»\n"),
    (
        "a.jsonl",
        '\ufeff{"z": 1.10, "input": "\\u00e9}"«, "split": "dev"»}\r\n\r\n{"input":"b"«,"split":"dev"»}',
    ),
    ("a.jsonl", '{"Split": ⟦null⟧«"dev"», "input": {"split": 1}}\n{"input": "b", "split": "TEST"}\n'),
    (
        "a.json",
        '[\n  {\n    "input": "a"«,\n    "split": "dev"»\n  },\n  «{"input": »"b"«, "split": "dev"}»\n]\n',
    ),
    (
        "a.yaml",
        "# Cases\n- input: é😀 # why\n  expected: 1.10  # typed«\n  split: dev»\n"
        "\n# Next\n- input: no«\n  split: dev»",
    ),
    ("a.yaml", "\ufeff- input: a\r\n  metadata:\r\n    tags: [x,\r\n      y]«\r\n  split: dev»\r\n"),
    ("a.yaml", "- id: 1\n  «split: dev\n  »input: |+\n    text\n\n- «split: dev\n  »input: >\n    end"),
    (
        "a.yaml",
        "- input: a\n  «split: dev\n  »expected:\n- input: b\n  split:« dev» # later\n"
        "- {input: c, split: ⟦~⟧«dev»}\n",
    ),
    ("a.yaml", "- {input: a«, split: dev»}\n- {input: http://b:1, n: [1]«, split: dev», }\n"),
    (
        "a.yaml",
        "- &base\n  input: a\n  n: &n 1«\n  split: dev»\n- <<: *base\n  input: b\n  m: *n«\n  split: dev»\n",
    ),
    ("a.yaml", "- «split: dev\n  input: »plain # note\n- «split: dev\n  input: »|\n«  »  block\n"),
    ("a.yml", '[«{input: »"a"«, split: dev}», {"input": "b"«, split: dev»}]'),
]


def without(text, marks, other_marks):
    first, *rest = text.split(marks[0])
    kept = first + "".join(part.split(marks[1])[1] for part in rest)
    return kept.translate(dict.fromkeys(map(ord, other_marks)))


def save(path, out=None):
    with load_dataset(path) as dataset:
        splits = {at: "dev" for at, split in enumerate(dataset.splits) if split is None}
        save_splits(dataset, path, splits, out or path)


@pytest.mark.parametrize(("name", "marked"), FILES)
def test_only_the_split_is_written(write, name, marked):
    path = write(name, without(marked, "«»", "⟦⟧"))
    save(path)
    assert path.read_bytes().decode() == without(marked, "⟦⟧", "«»")


def test_an_edit_that_would_change_another_case_is_refused(write):
    text = "- &first {input: a}\n- {input: b, metadata: *first}\n"
    with pytest.raises(InputError, match=r"a\.yaml:2: a split cannot be added"):
        save(write("a.yaml", text))
    assert [path.read_text() for path in Path().iterdir()] == [text]


def test_a_link_and_its_permissions_stay(write):
    real = write("real.csv", "input\na\n")
    real.chmod(0o640)
    Path("link.csv").symlink_to(real)
    save(Path("link.csv"))
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("input,split\na,dev\n", 0o640)


def test_a_copy_leaves_the_original_and_keeps_its_format(write):
    path = write("a.csv", "input\na\n")
    save(path, Path("new/b.csv"))
    assert (path.read_text(), Path("new/b.csv").read_text()) == ("input\na\n", "input,split\na,dev\n")
    with pytest.raises(InputError, match=r"extension \.csv"):
        save(path, Path("b.jsonl"))
