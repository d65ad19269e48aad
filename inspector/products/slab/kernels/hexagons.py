"""Exact hexagonal openings, and octiles by counting, on a sheared raster.

Odd rows count as shifted half a pixel right. Row y is stored at y·pitch - y//2, which puts the six
neighbours at the constant offsets ±1, ±(pitch - 1) and ±pitch. Every filter looks forward only,
so it works in place, and moves the image back by one pitch for each unit of size.
"""

import numpy as np

from inspector.imaging.blocks import (
    choose,
    filled,
    higher,
    highest,
    load,
    lower,
    store,
    tally,
    total,
)
from inspector.imaging.simd import block_above, count_ones
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

SIZES = 30
_CHUNK = 16384  # Bytes eroded and spread along the rows while they are in the first-level cache.
_ALL = ~np.uint64(0)


class Raster:
    """The layout of one slab, and which of its places are stone."""

    def __init__(self, height: int, width: int, mask: Array | None) -> None:
        pitch = (
            (width + SIZES + 2 + 63) // 64 * 64
        )  # No hexagon reaches from one row's end to the next.
        self.pitch = pitch + 64 * (pitch % 512 == 0)  # Columns would share a few cache sets.
        self.origin = (SIZES + 1) * self.pitch
        self._length = height * self.pitch
        self.inside = _mark(
            np.empty((0, 0), np.uint8) if mask is None else mask, height, width, self.pitch
        )
        self.area = height * width if mask is None else int(np.count_nonzero(mask))

    def buffers(self, count: int) -> list[Array]:
        """Return uninitialised rasters, aligned to cache lines."""
        size = self.origin + self._length + 3 * (SIZES + 2) * self.pitch + _CHUNK
        spare = np.empty(count * size + 64, np.uint8)
        return list(spare[-spare.ctypes.data % 64 :][: count * size].reshape(count, size))

    def row(self, y: int) -> int:
        return self.origin + y * self.pitch - y // 2


@kernel
def _mark(mask: Array, height: int, width: int, pitch: int) -> Array:
    """Return a bit for each place of the raster: whether it is stone."""
    inside, row = np.zeros(height * pitch // 64, np.uint64), np.zeros(width + 192, np.uint8)
    if not mask.size:
        for x in range(width):
            row[64 + x] = 1
    for y in range(height):
        if mask.size:
            into, source = row[64:], mask[y]
            for x in range(width):
                into[x] = source[x]
        start = y * pitch - y // 2
        for word in range(start // 64, (start + width - 1) // 64 + 1):
            inside[word] |= block_above(row, 64 + 64 * word - start, 0)
    return inside


@kernel
def lay_colours(
    first: Array, second: Array, third: Array, origin: int, pitch: int, band: Array
) -> None:
    """Write rows of three channels on three rasters, starting at an even row."""
    for y in range(band.shape[0]):
        start, source = origin + y * pitch - y // 2, band[y].reshape(-1)
        one, two, three = first[start:], second[start:], third[start:]
        for x in range(band.shape[1]):
            one[x], two[x], three[x] = source[3 * x], source[3 * x + 1], source[3 * x + 2]


@kernel
def lay(buffer: Array, origin: int, pitch: int, plane: Array, flip: int) -> None:
    """Write rows of `plane ^ flip` on the raster, starting at an even row."""
    for y in range(plane.shape[0]):
        into, source = buffer[origin + y * pitch - y // 2 :], plane[y]
        for x in range(source.size):
            into[x] = source[x] ^ np.uint8(flip)


@inner
def _count_above(counts: Array, buffer: Array, origin: int, inside: Array, levels: Array) -> None:
    """Count the stone's pixels above each of seven levels."""
    for index in range(7):
        counts[index] = 0
    a, b, c, d = filled(levels[0]), filled(levels[1]), filled(levels[2]), filled(levels[3])
    e, f, g, zero = filled(levels[4]), filled(levels[5]), filled(levels[6]), filled(0)
    one = filled(levels[7])  # Were it a constant, LLVM would use comparisons, which are slower.
    for start in range(0, inside.size, 255):
        na = nb = nc = nd = ne = nf = ng = zero
        for word in range(start, min(start + 255, inside.size)):
            block = choose(inside[np.uint64(word)], load(buffer, origin + 64 * word), zero)
            na, nb, nc = (
                tally(na, block, a, one),
                tally(nb, block, b, one),
                tally(nc, block, c, one),
            )
            nd, ne = tally(nd, block, d, one), tally(ne, block, e, one)
            nf, ng = tally(nf, block, f, one), tally(ng, block, g, one)
        counts[0], counts[1] = counts[0] + total(na), counts[1] + total(nb)
        counts[2], counts[3] = counts[2] + total(nc), counts[3] + total(nd)
        counts[4], counts[5] = counts[4] + total(ne), counts[5] + total(nf)
        counts[6] += total(ng)


@inner
def _count_above_one(buffer: Array, origin: int, inside: Array, level: int) -> int:
    count = 0
    for word in range(inside.size):
        count += count_ones(inside[word] & block_above(buffer, origin + 64 * word, level))
    return count


@kernel
def _find_ranks(
    buffer: Array,
    origin: int,
    inside: Array,
    area: int,
    ranks: Array,
    guesses: Array,
    bounds: tuple[int, int],
) -> Array:
    """Return the levels of seven ranks, from 1, and replace `guesses` by their exact places.

    A place in (v - 1, v] says how far into level v the rank lies. Two passes settle a good guess.
    """
    low, high = np.full(7, bounds[0] - 1), np.full(7, bounds[1])
    up_to_low, up_to_high = np.zeros(7, np.int64), np.full(7, area)
    levels, counts = np.ones(8, np.int64), np.empty(7, np.int64)
    for index in range(7):
        levels[index] = np.floor(guesses[index] + 0.5)
    for attempt in range(32):
        unsettled = 0
        for index in range(7):
            unsettled += high[index] - low[index] > 1
            levels[index] = max(min(levels[index], high[index] - 1), low[index] + 1)
        if not unsettled:
            break
        if unsettled > 2:
            _count_above(counts, buffer, origin, inside, levels)
        stride = 1 << max(attempt - 1, 0)
        for index in range(7):
            if high[index] - low[index] <= 1:
                continue
            if unsettled <= 2:
                counts[index] = _count_above_one(buffer, origin, inside, levels[index])
            level, up_to = levels[index], area - counts[index]
            if up_to >= ranks[index]:
                high[index], up_to_high[index] = level, up_to
                levels[index] = max(level - stride, (low[index] + level) // 2)
            else:
                low[index], up_to_low[index] = level, up_to
                levels[index] = min(level + stride, (level + high[index] + 1) // 2)
    for index in range(7):
        share = (ranks[index] - up_to_low[index]) / (up_to_high[index] - up_to_low[index])
        guesses[index] = low[index] + share
    return high


@kernel
def octiles(
    buffer: Array, origin: int, inside: Array, area: int, ranks: Array
) -> tuple[Array, Array]:
    """Return the lowest level, those of seven ranks and the highest; and the ranks' places."""
    least, most, sample = filled(255), filled(0), np.zeros(256, np.int64)
    for word in range(inside.size):
        block = load(buffer, origin + 64 * word)
        least = lower(least, choose(inside[word], block, least))
        most = higher(most, choose(inside[word], block, most))
    for place in range(0, 64 * inside.size, 1 + 2 * (area // 16_000)):
        sample[buffer[origin + place]] += np.int64(inside[place >> 6] >> (place & 63)) & 1
    guesses, below, index = np.zeros(7), 0, 0
    scale, lanes = sample.sum() / area, np.empty(64, np.uint8)
    for level in range(256):
        while index < 7 and below + sample[level] > ranks[index] * scale:
            guesses[index] = level - 1 + (ranks[index] * scale - below) / sample[level]
            index += 1
        below += sample[level]
    store(lanes, 0, least)
    bounds = (np.int64(lanes.min()), np.int64(highest(most)))
    found = _find_ranks(buffer, origin, inside, area, ranks, guesses, bounds)  # type: ignore[arg-type]
    levels = np.empty(9)
    for index in range(7):
        levels[index + 1] = found[index]
    levels[0], levels[8] = bounds
    return levels, guesses


@inner
def _erode(eroded: Array, at: int, work: Array, to: int, inside: Array, pitch: int) -> int:
    """Erode by one more step, and copy the stone's part to `work`. Return its highest level."""
    zero = most = filled(0)
    for word in range(inside.size):
        top, middle, bottom = at + 64 * word, at + 64 * word + pitch, at + 64 * word + 2 * pitch
        block = lower(lower(load(eroded, top), load(eroded, top + 1)), load(eroded, middle))
        block = lower(block, lower(load(eroded, middle - 1), load(eroded, middle + 1)))
        block = lower(block, lower(load(eroded, bottom - 1), load(eroded, bottom)))
        store(eroded, top, block)
        block = choose(inside[word], block, zero)
        store(work, to + 64 * word, block)
        most = higher(most, block)
    return int(highest(most))


@inner
def _spread_along(work: Array, start: int, stop: int, covered: int, length: int) -> None:
    """Lengthen a running maximum over `covered` pixels up to fourfold, but not past `length`."""
    last = min(3 * covered, length - covered)
    if last <= covered:
        for at in range(start, stop, 64):
            store(work, at, higher(load(work, at), load(work, at + last)))
    elif last <= 2 * covered:
        for at in range(start, stop, 64):
            near = higher(load(work, at), load(work, at + covered))
            store(work, at, higher(near, load(work, at + last)))
    else:
        for at in range(start, stop, 64):
            near = higher(load(work, at), load(work, at + covered))
            far = higher(load(work, at + 2 * covered), load(work, at + last))
            store(work, at, higher(near, far))


@inner
def _spread_column(
    work: Array, at: int, step: int, length: int, lanes: np.uint64, scratch: Array
) -> None:
    """Take the running maximum over `length` rows, for that many rows, as van Herk does."""
    running = filled(0)
    for row in range(length - 1, -1, -1):
        running = higher(running, load(work, at + row * step))
        store(scratch, 64 * row, running)
    running = filled(0)
    for row in range(length):
        place = at + row * step
        store(
            work, place, choose(lanes, higher(running, load(scratch, 64 * row)), load(work, place))
        )
        running = higher(running, load(work, place + length * step))


@inner
def _spread_down(work: Array, at: int, step: int, length: int, scratch: Array) -> None:
    for column in range(0, step - 63, 64):
        _spread_column(work, at + column, step, length, _ALL, scratch)
    if step % 64:  # The last lane is the next row's first pixel.
        _spread_column(work, at + step - 63, step, length, _ALL >> 1, scratch)


@inner
def _open(
    eroded: Array, work: Array, origin: int, inside: Array, pitch: int, size: int, scratch: Array
) -> int:
    """Erode once more and dilate by `size`, each stage close behind the last while it is cached."""
    length, first, end = size + 1, origin - size * pitch, origin + 64 * inside.size
    for at in range(first - pitch, origin, 64):
        store(work, at, filled(0))
    slanted = upright = first
    most = 0
    for start in range(origin, end, _CHUNK):
        stop = min(start + _CHUNK, end)
        words = inside[(start - origin) // 64 : (stop - origin) // 64]
        most = max(most, _erode(eroded, start - size * pitch, work, start, words, pitch))
        covered, lag = 1, 0
        while covered < length:
            lag += 64
            _spread_along(work, start - lag, stop - lag * (stop < end), covered, length)
            covered *= 4
        while slanted < end and (stop == end or slanted + 2 * length * pitch < stop - lag):
            _spread_down(work, slanted, pitch - 1, length, scratch)
            slanted += length * (pitch - 1)
            while upright < end - size * pitch and (
                slanted >= end or upright + 2 * length * pitch <= slanted
            ):
                _spread_down(work, upright, pitch, length, scratch)
                upright += length * pitch
    return most


@kernel
def opened_octiles(
    eroded: Array, work: Array, origin: int, pitch: int, inside: Array, area: int, ranks: Array
) -> Array:
    """Return the nine levels of `octiles` for each opening of the image laid in `eroded`."""
    end = origin + 64 * inside.size
    for at in range(0, eroded.size, 64):  # What is not stone must not lower any erosion.
        bits = inside[(at - origin) // 64] if origin <= at < end else np.uint64(0)
        store(eroded, at, choose(bits, load(eroded, at), filled(255)))
    for at in range(end, work.size, 64):
        store(work, at, filled(0))
    plain, places = octiles(eroded, origin, inside, area, ranks)
    table, earlier, guesses = np.empty((SIZES, 9)), places.copy(), np.empty(7)
    spare = np.empty(64 * (SIZES + 2), np.uint8)
    scratch = spare[-np.int64(spare.ctypes.data) % 64 :]
    for size in range(1, SIZES + 1):
        most = _open(eroded, work, origin, inside, pitch, size, scratch)
        for index in range(7):  # Octiles sink smoothly as the size grows.
            guesses[index] = places[index] + places[index] - earlier[index]
        earlier, places, guesses = places, guesses, earlier
        bounds = (int(plain[0]), most)  # An opening keeps the lowest level.
        found = _find_ranks(work, origin - size * pitch, inside, area, ranks, places, bounds)
        for index in range(7):
            table[size - 1, index + 1] = found[index]
        table[size - 1, 0], table[size - 1, 8] = bounds
    return table
