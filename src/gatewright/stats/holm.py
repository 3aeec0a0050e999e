"""Many tests at once, with the chance of any false alarm held at one level (Holm, 1979)."""

from collections.abc import Sequence


def holm(p_values: Sequence[float], level: float) -> list[bool]:
    """Which of the tests are significant, in the order given."""
    significant = [False] * len(p_values)
    for rank, test in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[test] > level / (len(p_values) - rank):
            break
        significant[test] = True
    return significant
