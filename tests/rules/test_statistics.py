import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from readthrough.domain.statistics import compare, pass_hat_k

RUNS = st.dictionaries(st.sampled_from("abcdefghijkl"), st.lists(st.booleans(), max_size=5))


def share_regressed(before, after, attempts):
    draw = random.Random(11)

    def run(chances):
        return {str(n): [draw.random() < p for _ in range(attempts)] for n, p in enumerate(chances)}

    return sum(compare(run(before), run(after)).verdict == "regressed" for _ in range(300)) / 300


@pytest.mark.parametrize("attempts", [1, 3])
@pytest.mark.parametrize("chances", [[0.5] * 50, [0.9] * 50, [0.05, 0.4, 0.7, 1] * 12])
def test_an_unchanged_agent_is_rarely_called_a_regression(chances, attempts):
    assert share_regressed(chances, chances, attempts) <= 0.05


def test_a_drop_from_90_to_60_percent_over_50_scenarios_is_caught():
    assert share_regressed([0.9] * 50, [0.6] * 50, 1) >= 0.8


def test_pass_hat_k_is_the_chance_that_k_attempts_all_pass():
    outcomes = [[True, True, True, False], [True] * 4, [False] * 5, []]
    assert pass_hat_k(outcomes) == pytest.approx({1: 1.75 / 3, 2: 1.5 / 3, 3: 1.25 / 3, 4: 1 / 3})


@given(RUNS, RUNS)
def test_swapping_two_runs_mirrors_their_comparison(one, other):
    there, back = compare(one, other), compare(other, one)
    mirrored = {"regressed": "improved", "improved": "regressed", "no_evidence": "no_evidence"}
    assert back.verdict == mirrored[there.verdict]
    assert (back.p_value, back.difference) == pytest.approx((there.p_value, -there.difference))
    assert there.interval[0] <= there.difference <= there.interval[1]
    assert compare(one, one).verdict == "no_evidence"
