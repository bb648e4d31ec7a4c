"""Many permutation tests at once, each drawn only for as long as it needs."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from polyseme.query.change.significance import PermutationTest
from polyseme.types import Doubles, Rows

# The rules of sequential stopping. `sequential_p_and_q` explains them.
_FIRST_PERMUTATIONS = 249
_GROWTH = 4
_FEWEST_PERMUTATIONS = 999
_ENOUGH_EXCEEDANCES = 20
_SMALL_Q = 0.005


def count_exceedances(tests: Sequence[PermutationTest], permutations: int, seed: int) -> list[int]:
    """Count for each test how many random permutations part its periods as well as they are.

    Drawing costs far more than comparing, so tests of as many documents share their draws. Those
    depend on nothing else, and so a word's count is the same among any other words.
    """
    alike = defaultdict(list)
    for number, test in enumerate(tests):
        alike[test.layout].append(number)
    exceedances = [0] * len(tests)
    for numbers in alike.values():
        for orders in tests[numbers[0]].draw_orders(permutations, seed):
            for number in numbers:
                exceedances[number] += tests[number].exceedances(orders)
    return exceedances


def opening_rounds(tests: Sequence[PermutationTest], seed: int) -> list[dict[int, int]]:
    """Draw the rounds that no other test has a say in, while the words' vectors are at hand.

    Returns:
        For each test, its exceedances by the size of the round.
    """
    first = count_exceedances(tests, _FIRST_PERMUTATIONS, seed)
    rounds = [{_FIRST_PERMUTATIONS: count} for count in first]
    running = [number for number, count in enumerate(first) if count < _ENOUGH_EXCEEDANCES]
    size = _next_round(_FIRST_PERMUTATIONS)
    second = count_exceedances([tests[number] for number in running], size, seed)
    for number, count in zip(running, second, strict=True):
        rounds[number][size] = count
    return rounds


def _next_round(so_far: int) -> int:
    return (_GROWTH - 1) * (so_far + 1)


def sequential_p_and_q(
    tests: int, run_round: Callable[[Rows, int], list[int]]
) -> tuple[Doubles, Doubles]:
    """Return the p and q of many permutation tests, drawing for each only as long as it needs.

    This is sequential Monte Carlo testing, in rounds. After each, permutations + 1 has grown
    fourfold: 250, 1,000, 4,000 and so on. A test stops once it has 20 exceedances, since its p is
    then known well enough. From 999 permutations on, it also stops once its q is at most .005, or
    once a test without any exceedance would reach that q by itself.

    Args:
        tests: How many tests there are.
        run_round: Takes the numbers of some tests and how many new permutations to draw,
            and gives the exceedances of each.
    """
    exceedances = np.zeros(tests)
    permutations = np.zeros(tests)
    p = np.ones(tests)
    q = np.ones(tests)
    running = np.arange(tests)
    in_this_round = _FIRST_PERMUTATIONS
    while len(running):
        exceedances[running] += run_round(running, in_this_round)
        permutations[running] += in_this_round
        p = (exceedances + 1) / (permutations + 1)
        q = false_discovery_rates(p)

        so_far = int(permutations.max())
        goes_on = exceedances < _ENOUGH_EXCEEDANCES
        if so_far >= _FEWEST_PERMUTATIONS:
            least_q_alone = tests / so_far
            goes_on &= (q > _SMALL_Q) & (least_q_alone > _SMALL_Q)
        running = running[goes_on[running]]
        in_this_round = _next_round(so_far)
    return p, q


def false_discovery_rates(p: Doubles) -> Doubles:
    """Adjust p for the number m of tests, by the Benjamini-Hochberg procedure.

    With the p in ascending order, q_i is the least m p_j / j for any j >= i.
    """
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p))
