"""Tables I to IV of Caldas Pinto, Pina, Ramos and Ramalho, on simulated slabs."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import confusion_matrix

from inspector import Slab
from inspector.parallel import over_frames
from inspector.products.slab.features import FEATURE_SETS, SUBSETS
from inspector_models import annealing
from inspector_models.training.lvq import lvq_table
from inspector_simulators import datasets, stone
from tests.benchmarks.common import table


def _measured(pictures, grade, classes):
    features = list(
        over_frames(lambda picture: Slab(SUBSETS).measure(picture.render()).features, pictures)
    )
    values = {
        name: np.array(
            [
                np.concatenate([each[n] for n in FEATURE_SETS[name].feature_names])
                for each in features
            ]
        )
        for name in SUBSETS
    }
    return values, np.array([classes.index(picture.labels[grade]) for picture in pictures])


def _sets(grade):
    """Return the training set, the test set and the classes. Veins are judged within one colour."""
    classes = list(stone.COLOURS if grade == "colour" else stone.VEINS)
    sets = (
        datasets.slab_set(count, seed)
        for seed, count in enumerate((12, 30) if grade == "colour" else (30, 90))
    )
    return *(
        _measured(
            [p for p in each if grade == "colour" or p.labels["colour"] == "beige"], grade, classes
        )
        for each in sets
    ), classes


def _confusions(title, sets, columns):
    (known, labels), (unknown, truth), classes = sets
    blocks, notes = {}, []
    for method, subset in columns:
        mean, deviation = known[subset].mean(axis=0), known[subset].std(axis=0)
        points, others = (
            (each[subset] - mean) / np.where(deviation > 1e-9, deviation, np.inf)
            for each in (known, unknown)
        )
        if method == "LVQ":
            chosen = lvq_table(points, labels, len(classes)).look_up(others).argmax(axis=1)
        else:
            found = annealing.anneal(points, len(classes), 0)
            names = linear_sum_assignment(-confusion_matrix(found, labels))[1]
            chosen = names[
                cdist(
                    others, [points[found == k].mean(axis=0) for k in range(len(classes))]
                ).argmin(axis=1)
            ]
            k_means = KMeans(len(classes), n_init=10, random_state=0).fit(points).inertia_
            notes.append(f"{subset} {annealing.cost(points, found):.1f} against {k_means:.1f}")
        blocks[f"{method}, {subset}: {np.mean(chosen == truth):.0%}"] = confusion_matrix(
            truth, chosen, labels=range(len(classes))
        )
    rows = [
        [name, *("`" + " ".join(f"{n:02}" for n in block[k]) + "`" for block in blocks.values())]
        for k, name in enumerate(classes)
    ]
    costs = (
        f"\n\nCost by annealing and by k-means with ten starts: {'; '.join(notes)}."
        if notes
        else ""
    )
    return f"**{title}** (simulated)\n\n{table(['True class', *blocks], rows)}{costs}"


def tables(_scratch):
    colour, veins = _sets("colour"), _sets("veins")
    rows = [
        [
            name,
            *(
                f"{value:.3g}" if value < 1000 else f"{value:.0f}"
                for _, (values, labels), _ in (colour, veins)
                for value in vars(
                    annealing.distances(annealing.standardised(values[name]), labels)
                ).values()
            ),
        ]
        for name in SUBSETS
    ]
    columns = ["intraset", "largest", "interset", "smallest", "combined"]
    return "\n\n".join(
        [
            "**I. Distances** (simulated)\n\n"
            + table(["", "Colour: intraset", *columns[1:], "Veins: intraset", *columns[1:]], rows),
            _confusions("II. Colour by LVQ", colour, [("LVQ", "HF_B"), ("LVQ", "MF_B")]),
            _confusions(
                "III. Colour by annealing", colour, [("Annealing", "HF_B"), ("Annealing", "MF_B")]
            ),
            _confusions(
                "IV. Veins",
                veins,
                [
                    (method, subset)
                    for method in ("LVQ", "Annealing")
                    for subset in ("HF_C", "MF_C")
                ],
            ),
        ]
    )
