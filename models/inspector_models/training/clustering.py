"""Build one sensor's table: project, cluster by Ward's method, and count the classes."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage

from inspector_models.arrays import Array
from inspector_models.tables import Table

_MOST_CLUSTERED = 600  # Ward's method is quadratic; the other samples join the nearest cluster.
_MOST_CLUSTERS = 64
_PAPER_VARIANCE_KEPT = 0.9
_PAPER_CUT = 0.10
_CUT = 0.03
_PRIOR_SAMPLES = 30.0
_SOFTNESS = 3.0  # In cluster radii.
_LEAST_COUNT = 0.02  # No class is ever impossible.


def class_weights(labels: Array, classes: int) -> Array:
    """Weigh samples so that each class counts alike, however often it was recorded."""
    weights: Array = len(labels) / (classes * np.bincount(labels, minlength=classes)[labels])
    return weights


def class_means(vectors: Array, labels: Array, classes: int) -> Array:
    """Return a mean for each class; a class without samples gets the overall mean."""
    groups = (vectors[labels == label] for label in range(classes))
    return np.array([(group if len(group) else vectors).mean(axis=0) for group in groups])


def class_counts(clusters: Array, labels: Array, weights: Array, classes: int) -> Array:
    counts = np.zeros((clusters.max() + 1, classes))
    np.add.at(counts, (clusters, labels), weights)
    return counts


def probability_rows(counts: Array) -> Array:
    rows: Array = counts / counts.sum(axis=1, keepdims=True)
    return rows


def whitener(residuals: Array, least_variance: float, least_shrinkage: float = 0.0) -> Array:
    """Return W such that `residuals @ W` has unit covariance, by a shrunk estimate of it."""
    count, size = residuals.shape
    covariance = residuals.T @ residuals / count
    mean_variance = max(np.trace(covariance) / size, least_variance)
    shrinkage = ledoit_wolf_shrinkage(residuals, assume_centered=True) if count > 1 else 1.0
    shrinkage = min(max(shrinkage, least_shrinkage, size / (size + 4 * count)), 1)
    variances, directions = np.linalg.eigh(covariance)
    scaled: Array = directions / np.sqrt((1 - shrinkage) * variances + shrinkage * mean_variance)
    return scaled


def ward_clusters(points: Array, cut: float, pure_labels: Array | None = None) -> Array:
    """Number the clusters whose inner variance is `cut` of the total.

    With `pure_labels`, siblings that hold one and the same class are merged further.
    """
    count = len(points)
    if count < 2:
        return np.zeros(count, int)
    tree = hierarchy.linkage(points, "ward")
    variance = np.cumsum(tree[:, 2] ** 2)
    merges = max(
        int(np.searchsorted(variance, cut * variance[-1], "right")), count - _MOST_CLUSTERS
    )
    merged = np.arange(count - 1) < merges
    if pure_labels is not None:
        only_class = np.r_[pure_labels, np.empty(count - 1, int)]
        for step, (left, right) in enumerate(tree[:, :2].astype(int)):
            same = only_class[left] == only_class[right]
            only_class[count + step] = only_class[left] if same else -1
        merged |= only_class[count:] >= 0
    clusters: Array = hierarchy.fcluster(tree, 0.5, "monocrit", monocrit=(~merged).astype(float))
    return clusters - 1


def paper_table(vectors: Array, labels: Array, classes: int) -> Table:
    """Principal components, Ward clusters, and each cluster's share of each class."""
    centre = vectors.mean(axis=0)
    variances, directions = np.linalg.eigh((vectors - centre).T @ (vectors - centre))
    explained = np.cumsum(variances[::-1])
    kept = 1 + int(np.searchsorted(explained, _PAPER_VARIANCE_KEPT * explained[-1]))
    axes = np.ascontiguousarray(directions[:, ::-1][:, :kept].T)
    centroids, counts, _ = _cluster(
        (vectors - centre) @ axes.T, labels, classes, _PAPER_CUT, as_published=True
    )
    return Table(centre, axes, centroids, probability_rows(counts))


def supervised_table(vectors: Array, labels: Array, classes: int) -> Table:
    """Shrinkage discriminant axes, Ward clusters, smoothed rows and soft assignment."""
    means = class_means(vectors, labels, classes)
    centre = means.mean(axis=0)
    residuals = vectors - means[labels]
    whiten = whitener(residuals, 1e-3 * vectors.var(axis=0).mean() + 1e-12)
    _, spreads, directions = np.linalg.svd((means - centre) @ whiten, full_matrices=False)
    directions = directions[: max(classes - 1, 1)]
    spreads = spreads[: len(directions)]
    # Class means that are only noise spread this far apart; such directions are turned down.
    sizes = np.bincount(labels, minlength=classes)
    chance = np.sum((residuals @ whiten) ** 2) / len(labels) * np.mean(1 / np.maximum(sizes, 1))
    trust = np.clip(1 - chance / np.maximum(spreads**2, 1e-12), 0.02, 1)
    axes = np.ascontiguousarray((directions * trust[:, None]) @ whiten.T)
    points = (vectors - centre) @ axes.T
    targets = (means - centre) @ axes.T
    centroids, counts, radius = _cluster(points, labels, classes, _CUT, as_published=False)
    # Rows are smoothed towards what Gaussian classes would give at the centroid.
    distances = cdist(centroids / np.sqrt(trust), targets / np.sqrt(trust), "sqeuclidean")
    prior = _PRIOR_SAMPLES * softmax(-distances / 2, axis=1) + _LEAST_COUNT
    return Table(centre, axes, centroids, probability_rows(counts + prior), _SOFTNESS * radius)


def _cluster(
    points: Array, labels: Array, classes: int, cut: float, as_published: bool
) -> tuple[Array, Array, float]:
    """Return the centroids, each one's weighted class counts, and the clusters' radius."""
    # Class by class in turn, so that a rare class is clustered whole.
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    rank = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    sample = by_class[np.argsort(rank, kind="stable")[:_MOST_CLUSTERED]]
    found = ward_clusters(points[sample], cut, labels[sample] if as_published else None)
    centroids = class_means(points[sample], found, found.max() + 1)
    clusters = cdist(points, centroids, "sqeuclidean").argmin(axis=1)
    clusters[sample] = found
    radius = np.sqrt(np.mean(np.sum((points - centroids[clusters]) ** 2, axis=1)))
    weights = np.ones(len(labels)) if as_published else class_weights(labels, classes)
    counts = class_counts(clusters, labels, weights, classes)
    return centroids, counts, float(radius) + 1e-6
