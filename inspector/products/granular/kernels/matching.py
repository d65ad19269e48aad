"""Give each row a column of its own at the least cost in all, by shortest augmenting paths."""

import heapq

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel


@kernel
def cheapest(columns: Array, costs: Array) -> Array:
    """Return each row's column. Row i may take `columns[i]`, among them i at a finite cost."""
    size = columns.shape[0]
    column_of, row_of = np.full(size, -1), np.full(size, -1)
    row_prices, column_prices = np.zeros(size), np.zeros(size)
    distances, came_from = np.full(size, np.inf), np.empty(size, np.int64)
    settled, settled_by = np.empty(size, np.int64), np.full(size, -1)
    reached = [(0.0, 0)][:0]
    for start in range(size):
        row, column, distance, count = start, -1, 0.0, 0
        while row >= 0:
            for slot in range(columns.shape[1]):
                column = columns[row, slot]
                further = distance + costs[row, slot] - row_prices[row] - column_prices[column]
                if further < distances[column] and settled_by[column] != start:
                    distances[column], came_from[column] = further, row
                    heapq.heappush(reached, (further, column))
            distance, column = heapq.heappop(reached)
            while settled_by[column] == start:
                distance, column = heapq.heappop(reached)
            settled[count], settled_by[column], row = column, start, row_of[column]
            count += 1
        row_prices[start] += distance
        for passed in settled[: count - 1]:
            column_prices[passed] -= distance - distances[passed]
            row_prices[row_of[passed]] += distance - distances[passed]
        while row != start:
            row = came_from[column]
            row_of[column] = row
            column_of[row], column = column, column_of[row]
        for passed in settled[:count]:
            distances[passed] = np.inf
        while reached:
            distances[reached.pop()[1]] = np.inf
    return column_of
