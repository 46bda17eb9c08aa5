import numpy as np
import pytest
from scipy import stats

from catebench.evaluation.leaderboard import Entrant, leaderboard


def test_the_leaderboard_pairs_the_replications():
    rng = np.random.default_rng(0)
    shared, noise = rng.normal(10, 3, 20), rng.normal(0, 0.1, 20)
    losses = {
        "behind": shared + noise + 0.3,
        "best": shared,
        "tied": shared + noise - noise.mean() + 0.01,
    }
    board = leaderboard(
        [Entrant({"estimator": k}, "", "finished", "", {}, v) for k, v in losses.items()]
    )
    assert list(board["estimator"]) == ["best", "tied", "behind"]
    assert list(board["tied_with_best"]) == [True, True, False]
    assert board.at[2, "gap_se"] == pytest.approx(stats.sem(noise))


@pytest.mark.parametrize("count", [2, 4])
def test_equal_estimators_are_rarely_told_apart(count):
    def any_behind(losses):
        entrants = [Entrant({"estimator": 0}, "", "finished", "", {}, own) for own in losses]
        return not leaderboard(entrants)["tied_with_best"].all()

    draws = np.random.default_rng(0).normal(10, 1, (400, count, 20))
    assert np.mean([any_behind(losses) for losses in draws]) < 0.07
