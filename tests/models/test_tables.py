import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal

from inspector_models import encoders
from inspector_models.familiarity import Region, Regions
from inspector_models.tables import Table, Tables
from inspector_models.training import clustering

# Ros, Guillaume and Bellon-Maurel (1997), Tables 2 to 5, in twelfths.
SAMPLES, LABELS = "ABCDEFGHIJ", np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, 2])
TABLE_2 = [["BCFH", "DI", "A", "EGJ"], ["BDFH", "CI", "AJ", "EG"]]
TABLE_3 = [
    [[6, 3, 3], [0, 6, 6], [12, 0, 0], [0, 4, 8]],
    [[3, 6, 3], [6, 0, 6], [6, 0, 6], [0, 6, 6]],
]
TABLE_5 = [
    [[12, 6], [6, 3], [6, 6], [0, 3], [0, 0], [6, 3], [0, 0], [6, 3], [0, 6], [0, 6]],
    [[0, 0], [3, 6], [3, 0], [6, 6], [4, 6], [3, 6], [4, 6], [3, 6], [6, 0], [4, 0]],
    [[0, 6], [3, 3], [3, 6], [6, 3], [8, 6], [3, 3], [8, 6], [3, 3], [6, 6], [8, 6]],
]


def test_the_papers_worked_example():
    votes = []
    for clusters, table_3 in zip(TABLE_2, TABLE_3, strict=True):
        corners = np.eye(4)
        vectors = np.array([corners[[s in c for c in clusters].index(True)] for s in SAMPLES])
        table = clustering.paper_table(vectors, LABELS, 3)
        np.testing.assert_allclose(12 * table.look_up(corners), table_3)
        votes.append(table.look_up(vectors))  # Table 4, which Table 5 turns on its side.
    np.testing.assert_allclose(12 * np.transpose(votes), TABLE_5)


def test_ward_is_cut_at_a_tenth_of_the_variance():
    points = np.random.default_rng(0).normal(size=(90, 2))
    clusters = clustering.ward_clusters(points, 0.1)
    within = sum(
        np.sum((points[clusters == k] - points[clusters == k].mean(0)) ** 2) for k in set(clusters)
    )
    assert 0.085 < within / np.sum((points - points.mean(0)) ** 2) <= 0.1


def test_siblings_of_one_class_are_merged():
    points = np.array([[0.0], [1], [10], [11], [100], [101], [110], [111]])
    clusters = clustering.ward_clusters(points, 1e-3, np.array([0, 0, 0, 0, 0, 0, 1, 1]))
    assert [len(set(part)) for part in (clusters, clusters[:4], clusters[4:])] == [3, 1, 2]


@pytest.mark.parametrize("softness", [0.0, 0.7])
def test_look_up_matches_its_twin(softness):
    rng = np.random.default_rng(1)
    table = Table(
        rng.normal(size=7),
        rng.normal(size=(3, 7)),
        rng.normal(size=(5, 3)),
        rng.dirichlet([1] * 4, 5),
        softness,
    )
    vectors = rng.normal(size=(31, 7))
    distances = cdist((vectors - table.centre) @ table.axes.T, table.centroids, "sqeuclidean")
    weights = softmax(-distances / (2 * (softness or 1e-6) ** 2), axis=1)
    np.testing.assert_allclose(table.look_up(vectors), weights @ table.rows)
    np.testing.assert_allclose(Tables([table] * 31).votes(vectors.ravel()), weights @ table.rows)


@pytest.mark.parametrize("count", [1, 37, 400])
def test_encoders_match_their_twins(count):
    rng = np.random.default_rng(count)
    features, edges = (
        {name: rng.lognormal(size=count) for name in "ab"},
        np.array([0.3, 0.8, 1.1, 2.5]),
    )
    hard = np.bincount(np.searchsorted(edges, features["a"]), minlength=5) / count
    np.testing.assert_allclose(encoders.Intervals(edges).encode(features, ("a",)), hard)
    soft = np.array([np.interp(features["a"], edges, row).mean() for row in np.eye(4)])
    np.testing.assert_allclose(
        encoders.SoftIntervals(edges).encode(features, ("a",)) ** 2 - 0.01, soft, atol=1e-3
    )

    means, whiteners = rng.normal(size=(3, 2)), np.triu(rng.uniform(0.5, 2, (3, 2, 2)))
    points = np.log(np.column_stack(list(features.values())) + 0.01)
    densities = [
        multivariate_normal(m, np.linalg.inv(w @ w.T)).logpdf(points)
        for m, w in zip(means, whiteners, strict=True)
    ]
    mixture = encoders.Mixture(means, whiteners, np.log(np.linalg.det(whiteners)))
    expected = softmax(np.reshape(densities, (3, -1)), axis=0).mean(axis=1)
    np.testing.assert_allclose(
        mixture.encode(features, ("a", "b")) ** 2 - 0.01, expected, atol=0.01
    )


@pytest.mark.parametrize(
    ("point", "frames", "ordered", "distance"),
    [
        ((0, 3), 1, False, 3),
        ((5, 0), 1, False, 5),
        ((5, 0), 9, False, 0),
        ((30, 0), 9, False, 10),
        ((30, 0), 1, True, 0),
        ((10, 4), 1, True, 4),
    ],
)
def test_what_lies_between_or_beyond_the_classes(point, frames, ordered, distance):
    region = Region(np.eye(2), np.array([[0.0, 0], [10, 0], [20, 0]]), limit=1.0, lasting=1.0)
    found = Regions([region] * 2, ordered).strangeness(
        np.array([*point, 0.0, 0.0]), frames, np.zeros(2)
    )
    assert found == pytest.approx([distance, 0])
