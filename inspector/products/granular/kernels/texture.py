"""Features 17–20: run lengths and co-occurrence of four grey classes, counted on bit planes."""

import numpy as np

from inspector.imaging.simd import count_ones, word_above
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

NAMES = (
    "run_length_parameters",
    "run_length_histogram",
    "cooccurrence_parameters",
    "cooccurrence_histogram",
)
ENTROPIES = (3, 8, 13)  # Among the co-occurrence parameters; they grow with the number of pixels.
_DIRECTIONS = ((0, 1), (1, 1), (1, 0))  # Rows up and bits right: east, north-east, north.
_LENGTHS = 11
_BLOCK = 768  # Words whose planes fit the first-level cache, and whose bits fit 16-bit counts.


@kernel
def _grey_classes(histogram: Array) -> tuple[Array, Array, Array]:
    """Return the top level, the area and the mean grey of the background and the four classes.

    A level belongs to the quarter in which its middle pixel falls.
    """
    tops, areas, means = np.zeros(5, np.uint8), np.zeros(5, np.int64), np.zeros(5)
    total, below = max(histogram.sum(), 1), 0
    for level in range(1, 256):
        grey_class = 1 + min(3, (4 * below + 2 * histogram[level]) // total)
        below += histogram[level]
        areas[grey_class] += histogram[level]
        means[grey_class] += level * histogram[level]
        for higher in range(grey_class, 5):
            tops[higher] = level
    for grey_class in range(5):
        means[grey_class] /= max(areas[grey_class], 1)
    return tops, areas, means


@inner
def _count_chains(chains: Array, own: Array, plane: Array, up: int, right: int) -> None:
    """Count the pixels whose class goes on for 0, 1, … 11 steps: four counts of 16 bits a word."""
    first = second = third = 0
    for index in range(own.size):
        word, at = own[index], index + _LENGTHS
        for step in range(_LENGTHS + 1):
            word &= plane[np.uint64(at - step * up)] >> (step * right)
            count = count_ones(word) << 16 * (step % 4)
            first += count * (step // 4 == 0)
            second += count * (step // 4 == 1)
            third += count * (step // 4 == 2)
    for step in range(_LENGTHS + 1):
        chains[step] += (first, second, third)[step // 4] >> 16 * (step % 4) & 0xFFFF


@inner
def _count_pairs(pairs: Array, own: Array, planes: Array, start: int, shift: int) -> None:
    one, two, three, four = (
        planes[0, start:],
        planes[1, start:],
        planes[2, start:],
        planes[3, start:],
    )
    to_one = to_two = to_three = to_four = 0
    for index in range(own.size):
        word = own[index] << shift
        to_one += count_ones(word & one[index])
        to_two += count_ones(word & two[index])
        to_three += count_ones(word & three[index])
        to_four += count_ones(word & four[index])
    pairs[1] += to_one
    pairs[2] += to_two
    pairs[3] += to_three
    pairs[4] += to_four


@kernel
def _count(
    pixels: Array, mask: Array, owned: Array, offsets: Array, tops: Array
) -> tuple[Array, Array]:
    """Count pairs of classes, and chains: `chains[d, g, k]` pixels stay in class for k steps."""
    pairs = np.zeros((3, 5, 5), np.int64)
    chains = np.zeros((3, 5, _LENGTHS + 1), np.int64)
    planes = np.empty((4, _BLOCK + _LENGTHS), np.uint64)
    scratch = np.empty(_BLOCK, np.uint64)
    top_one, top_two, top_three = tops[1], tops[2], tops[3]
    for start in range(_LENGTHS, mask.size, _BLOCK):
        size = min(_BLOCK, mask.size - start)
        words, places = mask[start - _LENGTHS :], offsets[start - _LENGTHS :]
        for index in range(size + _LENGTHS):
            word, place = words[index], places[index]
            second = word & word_above(pixels, place, top_one)
            third = word & word_above(pixels, place, top_two)
            fourth = word & word_above(pixels, place, top_three)
            planes[0, index], planes[1, index] = word ^ second, second ^ third
            planes[2, index], planes[3, index] = third ^ fourth, fourth
        _count_block(pairs, chains, planes, owned[start : start + size], scratch)
    return pairs, chains


@inner
def _count_block(pairs: Array, chains: Array, planes: Array, owned: Array, scratch: Array) -> None:
    own = scratch[: owned.size]
    for grey in range(1, 5):
        plane = planes[grey - 1]
        level = plane[_LENGTHS:]
        for index in range(own.size):
            own[index] = level[index] & owned[index]
        for direction in range(3):
            up, right = _DIRECTIONS[direction]
            _count_pairs(pairs[direction, grey], own, planes, _LENGTHS - up, right)
        # With constant directions, LLVM unrolls the steps.
        _count_chains(chains[0, grey], own, plane, 0, 1)
        _count_chains(chains[1, grey], own, plane, 1, 1)
        _count_chains(chains[2, grey], own, plane, 1, 0)


@inner
def _describe_runs(parameters: Array, shares: Array, chains: Array, means: Array) -> None:
    total = length_2 = length_4 = grey_2 = grey_4 = short = 0.0
    for grey in range(1, 5):
        for length in range(1, _LENGTHS + 1):
            # A run of n pixels holds n - k chains of k steps, so differences count the runs.
            runs = chains[grey, length - 1] - chains[grey, length]
            if length < _LENGTHS:
                runs -= chains[grey, length] - chains[grey, length + 1]
            shares[(grey - 1) * _LENGTHS + length - 1] = runs
            total += runs
            length_2 += runs * length**2
            length_4 += runs * length**4
            grey_2 += runs * means[grey] ** 2
            grey_4 += runs * means[grey] ** 4
            short += runs / length**2
    for index in range(shares.size):
        shares[index] /= total
    parameters[0] = length_4 * total / length_2**2
    parameters[1] = grey_4 * total / grey_2**2
    parameters[2], parameters[3], parameters[4] = short / total, length_2 / total, short / length_2


@inner
def _describe_pairs(
    parameters: Array, shares: Array, pairs: Array, areas: Array, means: Array
) -> None:
    for grey in range(1, 5):  # A neighbour that is in no class is background.
        pairs[grey, 0] = pairs[0, grey] = areas[grey]
        for other in range(1, 5):
            pairs[grey, 0] -= pairs[grey, other]
            pairs[0, grey] -= pairs[other, grey]
    total = pairs.sum()
    for cell in range(1, 25):
        row, column = cell // 5, cell % 5
        count = pairs[row, column]
        share = shares[cell - 1] = count / total
        parameters[0] = max(parameters[0], share)
        parameters[1] += share * (row - column) ** 2
        parameters[2] += share**2
        parameters[3] += share * np.log(max(count, 1)) / np.log(total)
        parameters[4] += share * (means[row] - means[column]) ** 2


@kernel
def texture(
    grey: Array, histogram: Array, mask: Array, owned: Array, offsets: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the features in `NAMES`, direction after direction; all zero for an empty frame."""
    run_parameters, run_shares = np.zeros(15), np.zeros(132)
    pair_parameters, pair_shares = np.zeros(15), np.zeros(72)
    tops, areas, means = _grey_classes(histogram)
    if areas.sum():
        pairs, chains = _count(grey.reshape(-1), mask, owned, offsets, tops)
        for way in range(3):
            runs, shares = run_shares[44 * way : 44 * way + 44], pair_shares[24 * way :]
            _describe_runs(run_parameters[5 * way :], runs, chains[way], means)
            _describe_pairs(pair_parameters[5 * way :], shares, pairs[way], areas, means)
    return run_parameters, run_shares, pair_parameters, pair_shares
