"""Scoped seeds, and random splits whose unit is the cluster."""

import zlib

import numpy as np


def seed_sequence(seed: int, *scope: str | int) -> np.random.SeedSequence:
    """The stream of `seed` for one purpose. Different seeds or scopes share nothing."""
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in scope]
    return np.random.SeedSequence(seed, spawn_key=key)


def generator(seed: int, *scope: str | int) -> np.random.Generator:
    return np.random.default_rng(seed_sequence(seed, *scope))


def derive_seed(seed: int, *scope: str | int) -> int:
    """A scoped seed as a 31-bit integer, which every library accepts."""
    return int(seed_sequence(seed, *scope).generate_state(1)[0] >> 1)


def cluster_folds(
    cluster: np.ndarray, treatment: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Clusters are dealt out by treated share, so each fold gets both arms."""
    _, cluster, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    treated_share = np.bincount(cluster, treatment) / sizes
    order = np.lexsort((rng.random(len(sizes)), treated_share))
    fold = np.empty(len(sizes), dtype=np.int64)
    fold[order] = np.arange(len(sizes)) % count
    return fold[cluster]


def bootstrap_counts(
    cluster: np.ndarray, treatment: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """How often each row is drawn when clusters are resampled with replacement.

    A draw with fewer than two clusters in an arm has no held-out estimate, and is drawn again.
    """
    n_clusters = cluster.max() + 1
    in_arm = [np.bincount(cluster, treatment == arm) > 0 for arm in (0, 1)]
    while True:
        counts = np.bincount(rng.integers(n_clusters, size=n_clusters), minlength=n_clusters)
        if all(np.count_nonzero(counts[arm]) >= min(2, int(arm.sum())) for arm in in_arm):
            return counts[cluster]
