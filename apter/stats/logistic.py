"""Logistic regression with a normal prior on the coefficients, so that a few labels move them only slightly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_NEWTON_STEPS = 30
CONVERGENCE_TOLERANCE = 1e-4


def apply_sigmoid(logits: Array) -> Array:
    """Convert `logits` to probabilities. The tanh form cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def fit_logistic_regression(
    features: Array, labels: Array, prior_mean: Array, prior_std: Array, sample_weights: Array | float = 1.0
) -> Array:
    """Return the maximum a posteriori coefficients for predicting the 0 or 1 `labels` from the rows of `features`.

    Each coefficient has an independent normal prior, given by `prior_mean` and `prior_std`. The solver is Newton's
    method, with each step scaled so that no coefficient changes by more than 1.
    """
    prior_precision = 1 / np.square(prior_std)
    coefficients = np.array(prior_mean, dtype=float)
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = apply_sigmoid(features @ coefficients)
        likelihood_gradient = features.T @ (sample_weights * (labels - probabilities))
        gradient = likelihood_gradient - prior_precision * (coefficients - prior_mean)
        variances = sample_weights * probabilities * (1 - probabilities)
        curvature = (features.T * variances) @ features + np.diag(prior_precision)
        step = np.linalg.solve(curvature, gradient)
        step_size = np.abs(step).max()
        coefficients += step / max(1, step_size)
        if step_size < CONVERGENCE_TOLERANCE:
            break
    return coefficients


def fit_group_offsets(groups: Array, logits: Array, labels: Array, group_count: int, prior_std: float) -> Array:
    """Return, for each of `group_count` groups, the offset to add to `logits` to fit its `labels`.

    `groups` has the group index of each label. The offset is one Newton step from 0, under a normal prior with mean 0.
    """
    probabilities = apply_sigmoid(logits)
    residuals = np.bincount(groups, labels - probabilities, group_count)
    variances = np.bincount(groups, probabilities * (1 - probabilities), group_count)
    return residuals / (variances + 1 / prior_std**2)
