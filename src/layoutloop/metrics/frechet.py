"""Compares two sets of feature vectors."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Features = NDArray[np.float64]

NEIGHBOURS = 5


def frechet_distance(real: Features, generated: Features) -> float:
    """Between Gaussians with the sets' means and unbiased covariances."""
    first, second = np.cov(real, rowvar=False), np.cov(generated, rowvar=False)
    # The root's trace is that of a symmetric matrix, whose eigenvalues stay real where a covariance is singular.
    values, vectors = np.linalg.eigh(first)
    root = vectors * np.sqrt(values.clip(min=0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ second @ root).clip(min=0)).sum()
    return float(np.square(real.mean(axis=0) - generated.mean(axis=0)).sum() + np.trace(first + second) - 2 * shared)


def manifold_scores(real: Features, generated: Features) -> dict[str, float]:
    """Precision, recall, density and coverage (Naeem et al. 2020). Each set needs more than `NEIGHBOURS` rows."""
    real_reach, generated_reach = (
        np.partition(cdist(rows, rows), NEIGHBOURS, axis=1)[:, NEIGHBOURS] for rows in (real, generated)
    )
    distances = cdist(real, generated)
    near_real = distances < real_reach[:, None]
    return {
        "precision": float(near_real.any(axis=0).mean()),
        "recall": float((distances < generated_reach).any(axis=1).mean()),
        "density": float(near_real.sum(axis=0).mean() / NEIGHBOURS),
        "coverage": float(near_real.any(axis=1).mean()),
    }
