"""Random draws inside kernels, from a stream that each tree keeps for itself."""

import numpy as np

from catebench.trees.jit import step


@step
def random_below(state: np.ndarray, bound: int) -> int:
    """The next draw from 0 to bound - 1 of a SplitMix64 stream, kept in `state[0]`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]


@step
def shuffle_front(state: np.ndarray, items: np.ndarray, count: int) -> None:
    """Put a random `count` of the items first."""
    for index in range(count):
        other = index + random_below(state, len(items) - index)
        items[index], items[other] = items[other], items[index]
