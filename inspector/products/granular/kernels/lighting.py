"""Estimate the background under the particles, and take it away."""

import numpy as np

from inspector.imaging.simd import block_above, count_ones, lowest_one, word_above
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_TILES = 16  # At most, along each side; each is sampled at 8×8 points.
_LEAST_HEADROOM = 16.0
_STRAY = 45
_HUMP, _HUMP_SHARE = 1.5, 0.2
_LEAST_SEAM, _SEAM = 14.0, 0.12  # Grey levels, and a share of the tiles' range.
_PEAK = 10
_LOW_RANK = 3
_LOW_TILES = 0.2  # This share of the tiles is taken to show some ground.
_GROUND_MARGIN = 0.4  # Of the way from the lowest samples to the brightest particles.
_ENOUGH_PIXELS = 25_000
_SHADED, _AS_GOOD = 1.2, 1.06
_LOWEST_CUT, _HIGHEST_CUT = 0.12, 0.5  # Of the particles' level.


@inner
def _sample_place(index: int, samples: int, size: int) -> int:
    return (2 * index + 1) * size // (2 * samples)


@kernel
def sample_tiles(grey: Array) -> Array:
    """Return 64 samples of each tile of a coarse grid."""
    height, width = grey.shape
    rows, columns = max(1, min(_TILES, height // 8)), max(1, min(_TILES, width // 8))
    xs = np.empty(8 * columns, np.uint32)
    for index in range(xs.size):
        xs[index] = _sample_place(index, xs.size, width)
    samples = np.empty((rows, columns, 64), np.uint8)
    for row in range(rows):
        into = samples[row].reshape(-1)
        for line in range(8):
            pixels = grey[_sample_place(8 * row + line, 8 * rows, height)]
            for column in range(columns):
                first = np.uint64(64 * column + 8 * line)
                for index in range(8):
                    into[first + np.uint64(index)] = pixels[xs[np.uint64(8 * column + index)]]
    return samples


@inner
def _ranked(samples: Array, tile: int, rank: int) -> int:
    """Return the `rank`-th lowest of a tile's samples."""
    level = 0
    for bit in range(7, -1, -1):
        below = 64 - count_ones(block_above(samples, 64 * tile, level + (1 << bit) - 1))
        level += (below <= rank) << bit
    return level


@kernel
def _keep_gentle(levels: Array) -> None:
    """Overwrite the tiles that small steps from a low one do not reach, and those at white.

    Light changes gently, and a particle's edge does not.
    """
    rows, columns = levels.shape
    counts = np.zeros(256, np.int64)
    for level in levels.flat:
        counts[int(level)] += level < 255
    if not counts.any():
        return
    taken = np.flatnonzero(counts)
    step = max(6.0, 0.3 * (taken[-1] - taken[0]))
    typical = np.searchsorted(counts.cumsum(), _LOW_TILES * counts.sum())
    known, queue, queued = np.zeros((rows, columns), np.bool_), np.empty(levels.size, np.int64), 0
    for y in range(rows):
        for x in range(columns):
            if levels[y, x] == typical:
                known[y, x], queue[queued] = True, y * _TILES + x
                queued += 1
    for filling in (False, True):
        done = 0
        while done < queued < levels.size:
            y, x = queue[done] // _TILES, queue[done] % _TILES
            done += 1
            for near_y, near_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if not (0 <= near_y < rows and 0 <= near_x < columns) or known[near_y, near_x]:
                    continue
                if filling:
                    levels[near_y, near_x] = levels[y, x]
                level = levels[near_y, near_x]
                if abs(level - levels[y, x]) <= step and level < 255:
                    known[near_y, near_x], queue[queued] = True, near_y * _TILES + near_x
                    queued += 1


@kernel
def _forget_seams(samples: Array, lows: Array) -> None:
    """Set to white the tiles whose lowest samples are spread out: the seams of a tight layer."""
    spread = max(_LEAST_SEAM, _SEAM * (lows.max() - lows.min()))
    is_seam = np.empty(lows.size, np.bool_)
    for tile, low in enumerate(lows):
        darker = 64 - count_ones(block_above(samples, 64 * tile, max(int(low - spread), 0)))
        alike = 64 - count_ones(block_above(samples, 64 * tile, min(int(low + spread), 255)))
        is_seam[tile] = (darker > 0 and low > spread) or alike < 2 * _LOW_RANK + 2
    if is_seam.mean() < 1 - _LOW_TILES:
        lows[is_seam] = 255


@kernel
def _level_peaks(levels: Array) -> None:
    """Lower the inner tiles that stand out of all around them: they lie on a dim particle."""
    rows, columns = levels.shape
    lowest = np.empty_like(levels)
    for y in range(rows):
        for x in range(columns):
            lowest[y, x] = _extreme(levels, y, x, -1)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            opened = _extreme(lowest, y, x, 1)
            if levels[y, x] > opened + _PEAK:
                levels[y, x] = opened


@inner
def _extreme(levels: Array, y: int, x: int, sign: int) -> float:
    """Return the highest of a tile and its neighbours, or with a `sign` of -1 the lowest."""
    extreme = sign * levels[y, x]
    for near_y in range(max(y - 1, 0), min(y + 2, levels.shape[0])):
        for near_x in range(max(x - 1, 0), min(x + 2, levels.shape[1])):
            extreme = max(extreme, sign * levels[near_y, near_x])
    return float(sign * extreme)


@kernel
def background(tiles: Array, flip: int) -> Array:
    """Return the background of `tiles ^ flip`, a level a tile.

    A tile's lowest samples are ground even where it is nearly covered, but may lie in shadow. So
    they only say which samples are ground, and the level is taken from the midst of those.
    """
    samples = tiles.reshape(-1) ^ np.uint8(flip)
    levels = np.empty(tiles.shape[:2], np.float32)
    in_turn = levels.reshape(-1)
    for tile in range(in_turn.size):
        in_turn[tile] = _ranked(samples, tile, _LOW_RANK)
    _forget_seams(samples, in_turn)
    _keep_gentle(levels)
    rises = np.zeros(256, np.int64)
    for index in range(0, samples.size, 7):
        rise = max(int(np.int64(samples[index])) - int(in_turn[index // 64]), 0)
        rises[np.uint64(rise)] += samples[index] < 255
    margin = max(_GROUND_MARGIN * quantile(rises, 0.99), 6.0)
    for tile in range(in_turn.size):
        limit = min(int(in_turn[tile] + margin), 254)
        ground = 64 - count_ones(block_above(samples, 64 * tile, limit))
        in_turn[tile] = _ranked(samples, tile, ground * 2 // 5) if ground > _LOW_RANK else 255
    _keep_gentle(levels)
    _level_peaks(levels)
    return levels


@kernel
def middles(tiles: Array) -> Array:
    """Return each tile's median."""
    samples, found = tiles.reshape(-1), np.empty(tiles.shape[:2], np.uint8)
    for tile in range(found.size):
        found.flat[tile] = _ranked(samples, tile, 32)
    return found


@kernel
def lean(tiles: Array) -> float:
    """Return from -1 to 1 how far the samples stray to the dark or bright side of their tiles."""
    samples, levels = tiles.reshape(-1), middles(tiles).reshape(-1)
    whole = np.median(levels)
    signed = unsigned = 0.0
    for tile in range(levels.size):
        middle = (levels[tile] + whole) / 2  # A tile may lie wholly on one particle.
        for sample in samples[64 * tile : 64 * tile + 64]:
            cube = (sample - middle) ** 3
            signed, unsigned = signed + cube, unsigned + abs(cube)
    return float(signed / unsigned if unsigned else (127 - whole) / 1e6)


@kernel
def strays(grey_tiles: Array, flat_tiles: Array, threshold: int) -> float:
    """Return how many samples are neither product nor ground nor shade, for each of product."""
    greys, flats = grey_tiles.reshape(-1), flat_tiles.reshape(-1)
    found = product = 0
    for tile, middle in enumerate(middles(grey_tiles).flat):
        is_product = block_above(flats, 64 * tile, threshold)
        product += count_ones(is_product)
        if count_ones(is_product) < 24:  # Else the median may be no ground.
            brighter = block_above(greys, 64 * tile, min(middle + _STRAY, 255))
            darker = ~block_above(greys, 64 * tile, max(min(middle - _STRAY, middle // 2), 0))
            found += count_ones((brighter | darker * np.uint64(middle > _STRAY)) & ~is_product)
    return found / max(product, 1)


@inner
def _between(place: float, size: int, tiles: int) -> tuple[int, int, np.float32]:
    """Return the two tiles to interpolate between (or beyond), and the weight of the second."""
    position = (place + 0.5) * tiles / size - 0.5
    first = max(0, min(int(position), tiles - 2))
    return first, min(first + 1, tiles - 1), np.float32(position - first)


@inner
def _blend(first: np.float32, second: np.float32, weight: np.float32) -> np.float32:
    return min(max(first + weight * (second - first), np.float32(0)), np.float32(255))


@inner
def _subtract(into: Array, pixels: Array, flip: np.uint8, floors: Array, gains: Array) -> None:
    for x in range(pixels.size):
        excess = np.uint8(max(np.uint8(pixels[x] ^ flip), floors[x]) - floors[x])
        into[x] = np.uint16(excess * gains[x]) >> 8


@kernel
def _widened(levels: Array, width: int) -> Array:
    """Interpolate each row of tiles to the width of the frame."""
    rows, columns = levels.shape
    wide = np.empty((rows, width), np.float32)
    firsts, weights = np.empty(width, np.int64), np.empty(width, np.float32)
    for x in range(width):
        firsts[x], _, weights[x] = _between(x, width, columns)
    starts = np.searchsorted(firsts, np.arange(columns + 1))
    for first in range(columns):
        own = weights[starts[first] : starts[first + 1]]
        for row in range(rows):
            left, right = levels[row, first], levels[row, min(first + 1, columns - 1)]
            into = wide[row, starts[first] : starts[first + 1]]
            for x in range(own.size):
                into[x] = _blend(left, right, own[x])
    return wide


@kernel
def flatten(grey: Array, flip: int, levels: Array) -> tuple[Array, Array]:
    """Map the background of `grey ^ flip` to 0 and 255 to 255, so clipped pixels stay clipped.

    Also returns a histogram of the same values before they are cut at 0, for -255 to 255, sampled.
    """
    height, width = grey.shape
    wide = _widened(levels, width)
    flat, residuals = np.empty((height, width), np.uint8), np.zeros(511, np.int64)
    floors, gains = np.empty(width, np.uint8), np.empty(width, np.uint16)
    band = max(1, height // 64)
    for top in range(0, height, band):
        first, second, weight = _between(top + (band - 1) / 2, height, levels.shape[0])
        upper, lower = wide[first], wide[second]
        for x in range(width):
            floor = np.floor(_blend(upper[x], lower[x], weight) + np.float32(0.5))
            headroom = max(np.float32(255) - floor, np.float32(_LEAST_HEADROOM))
            floors[x] = np.int32(floor)
            gains[x] = np.int32(np.ceil(np.float32(255 * 256) / headroom))
        for y in range(top, min(top + band, height)):
            _subtract(flat[y], grey[y], np.uint8(flip), floors, gains)
        pixels, pitch = grey[top], max(1, width // 96)
        for x in range(top // band % pitch, width, pitch):
            excess = int(np.int64(pixels[x]) ^ flip) - int(np.int64(floors[x]))
            residual = excess * int(np.int64(gains[x])) >> 8
            residuals[np.uint64(max(residual, -255) + 255)] += 1
    return flat, residuals


@kernel
def quantile(histogram: Array, share: float) -> float:
    """Return the level below which `share` of the counts lie, each bin spread evenly about it."""
    wanted, below = share * histogram.sum(), 0
    for level in range(histogram.size):
        if histogram[level] and below + histogram[level] >= wanted:
            return float(level - 0.5 + (wanted - below) / histogram[level])
        below += histogram[level]
    return 0.0


@kernel
def _end_of_peak(residuals: Array, window: int) -> int:
    """Return the level above the background at which its peak has fallen to a quarter."""
    peak = 0
    for level in range(255 - window):
        count = residuals[255 + level - window // 2 : 256 + level + window // 2].sum()
        peak = max(peak, count)
        if 4 * count < peak:
            return level
    return 255


@kernel
def noise_ceiling(flat: Array, residuals: Array, levels: Array) -> float:
    """Return a level that the noise of a flattened frame does not form blobs above.

    The spread below the background gives it, or the width of its peak where shadows lie below.
    Where the camera clips that side away, a Gaussian tail on the other does, or lone pixels.
    """
    middle = quantile(residuals, 0.3)
    ceiling = middle - 255 + 6 * (middle - quantile(residuals, 0.05)) / 1.12
    gain = 255 / max(255 - levels.max(), _LEAST_HEADROOM)  # It leaves gaps in the histogram.
    ceiling = min(ceiling, 3.2 * _end_of_peak(residuals, 1 + 2 * int(gain + 0.5)))
    low, mid, high = quantile(residuals, 0.9), quantile(residuals, 0.97), quantile(residuals, 0.998)
    sigma = (high - low) / 1.6
    if sigma < 20 and 255.5 < low < 255 + 2.3 * sigma and 0.2 < (mid - low) / (high - low) < 0.55:
        ceiling = max(ceiling, high - 255 + 3 * sigma)
    height, width = flat.shape
    changes, samples = np.zeros(257, np.int64), 0
    for y in range(1, height - 1, max(1, height // 48)):
        above, row, below = flat[y - 1], flat[y], flat[y + 1]
        for x in range(1, width - 1, max(1, width // 48)):
            around: int = max(row[x - 1], row[x + 1], above[x], below[x])
            changes[min(around, row[x])] += 1
            changes[row[x]] -= 1
            samples += 1
    lone = 0
    for level in range(128):
        lone += changes[level]
        if lone > 0.015 * samples + 2:
            ceiling = max(ceiling, 1.7 * (level + 1))
    return float(ceiling)


@kernel
def _sampled_histogram(flat: Array, floor: int) -> Array:
    """Count the levels above `floor`, in as few rows as show their shape."""
    counts = np.zeros(256, np.int64)
    pixels, width = flat.reshape(-1), flat.shape[1]
    stride = max(1, flat.shape[0] // 128)
    while True:
        for y in range(stride // 2, flat.shape[0], stride):
            for start in range(y * width, (y + 1) * width, 64):
                above = word_above(pixels, start, floor)
                while above:
                    counts[pixels[np.uint64(start + lowest_one(above))]] += 1
                    above &= above - np.uint64(1)
        if stride == 1 or counts.sum() > _ENOUGH_PIXELS:
            return counts
        stride = (stride + 3) // 4


@kernel
def edge_levels(flat: Array, floor: int, shadows_count: bool) -> tuple[int, int]:
    """Return the threshold, from `floor` up, that the fewest pixels lie near; and a lower, or 0.

    Only edges pass through it. So it lies under dim or speckled particles, and over shadows. The
    lower one lies under a hump of the histogram, which may be shadows or dimmer particles.
    `shadows_count` where they look like product, as they do under dark particles.
    """
    counts = _sampled_histogram(flat, floor)
    bright = counts.copy()
    bright[: int(0.4 * quantile(counts, 0.75))] = 0  # Halos and shadows.
    level = quantile(bright, 0.75)
    reach = int(level / 16) + 1
    cuts = np.arange(max(floor, int(_LOWEST_CUT * level)), int(_HIGHEST_CUT * level) + 1)
    if cuts.size < 2:
        return floor, 0
    near = np.array([counts[max(cut - reach, floor + 1) : cut + reach + 1].mean() for cut in cuts])
    # Of those that are about as good, the highest opens the most gaps between grains. But where
    # grains are shaded or dim, many pixels lie just over half height, and the lowest loses least.
    best, way = near.argmin(), 1
    as_good = near[best] + np.sqrt((near[best] + 1) / reach)
    is_shaded = counts[cuts[-1] : cuts[-1] + 2 * reach].mean() > _SHADED * as_good
    if is_shaded and not shadows_count:
        way, as_good = -1, _AS_GOOD * as_good
    while 0 <= best + way < cuts.size and near[best + way] <= as_good:
        best += way
    hump = near[: best + 1].argmax()
    lower = near[: hump + 1].argmin()
    is_much = counts[cuts[lower] : cuts[best]].sum() > _HUMP_SHARE * counts[cuts[best] :].sum()
    return int(cuts[best]), int(cuts[lower]) if is_much and near[hump] > _HUMP * near[lower] else 0


@kernel
def flattened(grey: Array, flip: int, inside: Array) -> tuple[Array, float, float]:
    """Return a frame without its background, the ceiling of its noise, and the background's mean.

    The frame is 0 wherever `inside` is, unless that is empty.
    """
    levels = background(sample_tiles(grey), flip)
    flat, residuals = flatten(grey, flip, levels)
    if inside.size:
        flat &= inside
    return flat, noise_ceiling(flat, residuals, levels), float(levels.mean())
