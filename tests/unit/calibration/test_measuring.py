import pytest

from gatewright.calibration.command import Options, calibrate
from gatewright.calibration.measuring import LabelPair, measure


def pairs(tp=0, fp=0, fn=0, tn=0, invalid=0, cases=None, **metadata):
    labels = [(True, True)] * tp + [(False, True)] * fp + [(True, False)] * fn + [(False, False)] * tn
    return [
        LabelPair(id=str(number % cases if cases else number), human=human, judge=judge, metadata=metadata)
        for number, (human, judge) in enumerate(labels + [(False, None)] * invalid)
    ]


@pytest.mark.parametrize(
    ("name", "counts", "kappa", "trust"),
    [
        ("natural-gpt-4", (0, 40, 3, 2, 55), 0.8977, "TRUST"),
        ("natural-chatgpt", (0, 37, 15, 5, 43), 0.6025, "TRUST"),
        ("natural-palm2", (2, 33, 11, 9, 45), 0.5858, "ANNOTATE_ONLY"),
        ("neighbor-chatgpt", (0, 25, 54, 50, 5), -0.5862, "REJECT_JUDGE"),
    ],
)
def test_real_judges_against_the_llmbar_authors(shared_data, name, counts, kappa, trust):
    found = calibrate(shared_data / f"llmbar/{name}.csv", Options()).calibration
    assert (found.invalid, found.tp, found.fp, found.fn, found.tn) == counts
    assert (round(found.kappa, 4), found.trust) == (kappa, trust)
    assert len(found.disagreements) == found.fp + found.fn
    assert found.unattended == (name == "natural-gpt-4")


@pytest.mark.parametrize(
    ("labels", "trust", "unattended", "why"),
    [
        (pairs(15, 0, 0, 15), "TRUST", True, "both over 90%"),
        (pairs(18, 0, 2, 20), "TRUST", False, "Unattended use needs over 90%"),
        (pairs(40, 10, 10, 40), "TRUST", False, "at least 0.60"),
        (pairs(70, 0, 30, 100), "TRUST", False, "at least 70%"),
        (pairs(69, 0, 31, 100), "ANNOTATE_ONLY", False, "TPR is 69.0%"),
        (pairs(200, 7, 0, 13), "ANNOTATE_ONLY", False, "TNR is 65.0%"),
        (pairs(35, 15, 15, 35), "ANNOTATE_ONLY", False, "Kappa is 0.4000, under 0.60"),
        (pairs(34, 15, 16, 35), "REJECT_JUDGE", False, "under 0.40"),
        (pairs(15, 0, 0, 14), "ANNOTATE_ONLY", False, "29 cases"),
        (pairs(50, 0, 0, 50, cases=5), "ANNOTATE_ONLY", False, "5 cases"),
        (pairs(tp=60), "ANNOTATE_ONLY", False, "TNR is undefined"),
        (pairs(tp=50, fp=10), "REJECT_JUDGE", False, "Kappa is 0.0000"),
        (pairs(20, 0, 0, 20, invalid=10), "TRUST", True, "40 cases"),
        (pairs(20, 0, 0, 20, invalid=11), "ANNOTATE_ONLY", False, "11 of 51"),
        (pairs(20, 0, 0, 20, invalid=41), "REJECT_JUDGE", False, "41 of 81"),
        (pairs(invalid=40), "REJECT_JUDGE", False, "40 of 40"),
        ([], "ANNOTATE_ONLY", False, "0 cases"),
    ],
)
def test_trust_at_its_limits(labels, trust, unattended, why):
    found = measure(labels)
    assert (found.trust, found.unattended) == (trust, unattended)
    assert why in " ".join(found.reasons)


def test_slices_are_by_categories_and_not_by_notes():
    labels = pairs(4, 0, 0, 4, topic="billing", tags=["a", "b"]) + pairs(0, 3, 3, 0, invalid=1, topic="legal")
    for number, pair in enumerate(labels):
        pair.metadata = pair.metadata | {"note": f"remark {number}"}
    found = [(each.key, each.value, each.kappa, each.invalid) for each in measure(labels).slices]
    assert found == [
        ("tags", "a", 1, 0),
        ("tags", "b", 1, 0),
        ("topic", "billing", 1, 0),
        ("topic", "legal", -1, 1),
    ]
