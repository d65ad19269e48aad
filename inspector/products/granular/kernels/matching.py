"""Give each row a column of its own at the least cost in all, by shortest augmenting paths."""

import math

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel


@inner
def _take_nearest(reached: Array, settled: int, count: int, distances: Array) -> int:
    """Move the nearest of the columns that are not settled to the front of them."""
    nearest = settled
    for index in range(settled + 1, count):
        if distances[reached[index]] < distances[reached[nearest]]:
            nearest = index
    reached[settled], reached[nearest] = reached[nearest], reached[settled]
    return int(reached[settled])


@kernel
def cheapest(columns: Array, costs: Array) -> Array:
    """Return each row's column. Row i may take `columns[i]`, among them i at a finite cost."""
    size = columns.shape[0]
    column_of, row_of = np.full(size, -1), np.full(size, -1)
    row_prices, column_prices = np.zeros(size), np.zeros(size)
    distances, came_from = np.full(size, np.inf), np.empty(size, np.int64)
    reached, is_settled = np.empty(size, np.int64), np.zeros(size, np.bool_)
    for start in range(size):
        row, column, distance, settled, count = start, -1, 0.0, 0, 0
        while row >= 0:
            for slot in range(columns.shape[1]):
                column = columns[row, slot]
                further = distance + costs[row, slot] - row_prices[row] - column_prices[column]
                if further < distances[column] and not is_settled[column]:
                    if distances[column] == math.inf:
                        reached[count] = column
                        count += 1
                    distances[column], came_from[column] = further, row
            column = _take_nearest(reached, settled, count, distances)
            is_settled[column], settled = True, settled + 1
            row, distance = row_of[column], distances[column]
        row_prices[start] += distance
        for index in range(settled - 1):
            column_prices[reached[index]] -= distance - distances[reached[index]]
            row_prices[row_of[reached[index]]] += distance - distances[reached[index]]
        while row != start:
            row = came_from[column]
            row_of[column] = row
            column_of[row], column = column, column_of[row]
        for index in range(count):
            distances[reached[index]], is_settled[reached[index]] = np.inf, False
    return column_of
