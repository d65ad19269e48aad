import numpy as np
import pytest
from sklearn.cluster import KMeans

from inspector_models import annealing
from inspector_models.runtime import Networks
from inspector_models.sensors import Sensor
from inspector_models.training import folds, fusion
from inspector_models.training.grades import train_grade
from inspector_models.training.methods import Task, fit

SENSORS = [
    Sensor("size", ("size",), "particles"),
    Sensor("tone", ("tone",)),
    Sensor("noise", ("noise",)),
]


def task(counts, method="default", signal=1.0, seed=0):
    rng, labels = np.random.default_rng(seed), np.repeat(range(len(counts)), counts)
    frames = [
        {
            "size": rng.lognormal(0.15 * signal * k, 0.3, 60),
            "tone": rng.normal(signal * k, 1, 4),
            "noise": rng.normal(size=9),
        }
        for k in labels
    ]
    sensors = [Sensor("all", ("tone", "noise"))] if method == "lvq" else SENSORS
    return Task(frames, labels, np.arange(len(labels)), len(counts), sensors, method)


def trained(task, **options):
    classes = [f"class {k}" for k in range(task.classes)]
    return train_grade(task, "label", classes, [("", b"")] * len(task.frames), **options)


@pytest.mark.parametrize("method", ["default", "paper", "lvq"])
def test_the_exported_networks_decide_as_the_trained_ones(method):
    fitted = fit(task([25, 25, 25], method))
    votes = fitted.votes(task([40, 40, 40], seed=1).frames)
    exported = Networks([network.to_onnx() for network in fitted.networks]).scores(votes)
    expected = fusion.scores_of(fitted.networks, votes)
    np.testing.assert_allclose(exported, expected, rtol=1e-4, atol=1e-3)
    assert (exported.argmax(axis=1) == expected.argmax(axis=1)).all()


def test_hidden_cells_learn_what_a_weighted_vote_cannot():
    rng = np.random.default_rng(2)
    sides = rng.integers(2, size=(3000, 2))
    votes = np.stack([0.05 + 0.9 * sides, 0.95 - 0.9 * sides], axis=2)
    labels = np.where(sides.all(axis=1), 0, 1)
    scores = fusion.scores_of(fusion.pooling_networks(votes, labels, 0), votes)
    assert (scores.argmax(axis=1) == labels).all()


@pytest.mark.parametrize("counts", [[3, 3], [10, 10], [150, 8], [20, 60, 10, 30, 15]])
def test_any_number_of_classes_however_unbalanced(counts):
    grade, fresh = (
        trained(task(counts, signal=1.5)).grade,
        task([30] * len(counts), signal=1.5, seed=3),
    )
    chosen = np.array(
        [grade.weigh(frame, None).log_probabilities.argmax() for frame in fresh.frames]
    )
    assert min(np.mean(chosen[fresh.labels == k] == k) for k in range(len(counts))) > 0.75


@pytest.mark.parametrize("method", ["default", "paper"])
def test_lots_that_say_nothing_about_the_class_score_as_chance(method):
    blank, rng = task([100, 100], method, signal=0), np.random.default_rng(4)
    groups = np.arange(200) // 5
    for frame, offset in zip(blank.frames, 20 * rng.normal(size=(40, 9))[groups], strict=True):
        frame["noise"] += offset
    leaky = trained(blank).grade.validation["accuracy"]
    fair = trained(Task(blank.frames, blank.labels, groups, 2, SENSORS, method)).grade.validation
    assert fair["accuracy"] < min(0.66, leaky - 0.08)


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat([0, 1, 2], rng.integers(3, 40, 3))
    groups, _ = folds.split_lone_groups(
        labels, 10 * labels + rng.integers(rng.integers(1, 8, 3)[labels])
    )
    found = folds.assign_folds(labels, groups, seed)
    assert all(len(set(found[groups == group])) == 1 for group in groups)
    assert all(set(labels[found != fold]) == {0, 1, 2} for fold in found)


@pytest.mark.parametrize(
    ("labels", "groups", "count"),
    [
        ([0, 0, 0, 1, 1, 1], [0, 1, 2, 3, 4, 5], 3),
        ([0, 0, 0, 1, 1, 1], [7, 7, 9, 7, 9, 9], 2),
        ([0, 0, 1, 1], [4, 4, 4, 4], 1),
        ([0, 1], [0, 1], 1),
    ],
)
@pytest.mark.filterwarnings("error")
def test_small_sets_get_fewer_folds_and_none_is_empty(labels, groups, count):
    found = folds.assign_folds(np.array(labels), np.array(groups), 2**32 - 1)
    assert set(found) == set(range(count))


@pytest.mark.parametrize("seed", range(10))
def test_groups_that_mix_classes_leave_every_class_in_training(seed):
    counts = np.array([[1, 0, 0, 0], [2, 2, 2, 1], [0, 1, 0, 0], [0, 0, 1, 2]])
    groups, labels = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    found = folds.assign_folds(labels, groups, seed)
    assert all(len(set(found[groups == group])) == 1 for group in groups)
    assert all(set(labels[found != fold]) == {0, 1, 2, 3} for fold in found)


def test_the_seed_shuffles_the_folds_and_each_has_its_share_of_every_class():
    labels = np.repeat([0, 1], [40, 10])
    first, again, other = (folds.assign_folds(labels, np.arange(50), seed) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert all(np.bincount(labels[first == fold]).tolist() == [8, 2] for fold in range(5))


def test_a_lone_group_is_cut_into_contiguous_blocks():
    groups, lone = folds.split_lone_groups(np.repeat([0, 1], 10), np.r_[[0] * 10, [1] * 5, [2] * 5])
    assert lone == [0]
    assert (groups[:10] - groups[0]).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_a_second_grade_is_judged_within_the_first():
    def frames(seed):
        rng = np.random.default_rng(seed)
        colour, veins = rng.integers(2, size=(2, 240))
        # Veins are darker on one colour and lighter on the other.
        made = [
            {"tone": rng.normal(8 * c, 1, 2), "noise": rng.normal(4 * (c ^ v), 1, 2)}
            for c, v in zip(colour, veins, strict=True)
        ]
        return made, colour, veins

    made, colour, veins = frames(5)
    first = trained(Task(made, colour, np.arange(240), 2, SENSORS[1:]))
    second = trained(Task(made, veins, np.arange(240), 2, SENSORS[1:]), parent=first).grade
    made, _, veins = frames(6)
    chosen = [
        second.weigh(f, first.grade.weigh(f, None).log_probabilities).log_probabilities.argmax()
        for f in made
    ]
    assert sorted(second.specialists) == [0, 1]
    assert min(np.mean(chosen == veins), second.validation["accuracy"]) > 0.95


@pytest.mark.parametrize(
    ("count", "size", "clusters"), [(69, 6, 6), (120, 300, 3), (200, 2, 12), (5, 3, 5)]
)
def test_annealing_is_no_worse_than_ten_starts_of_k_means(count, size, clusters):
    rng = np.random.default_rng(count)
    points = (
        rng.normal(size=(count, size))
        + 1.5 * rng.normal(size=(8, size))[rng.integers(8, size=count)]
    )
    labels = annealing.anneal(points, clusters, 0)
    assert len(set(labels)) == clusters
    assert (
        annealing.cost(points, labels)
        <= KMeans(clusters, n_init=10, random_state=0).fit(points).inertia_ + 1e-6
    )


def test_distances_match_their_twin():
    points, labels = np.random.default_rng(7).normal(size=(20, 3)), np.arange(20) % 3
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    blocks = [[squares[labels == a][:, labels == b] for b in range(3)] for a in range(3)]
    within = [blocks[k][k].sum() / (blocks[k][k].size - len(blocks[k][k])) for k in range(3)]
    between = [blocks[a][b].mean() for a, b in ((0, 1), (0, 2), (1, 2))]
    expected = [
        np.mean(within),
        max(within),
        np.mean(between),
        min(between),
        np.mean(within) / np.mean(between),
    ]
    assert list(vars(annealing.distances(points, labels)).values()) == pytest.approx(expected)
