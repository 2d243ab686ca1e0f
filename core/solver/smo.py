"""The compiled solver.

    minimise  ½ βᵀKβ − yᵀβ + Σ tube_i |β_i|   subject to  low_i ≤ β_i ≤ high_i  and a constant Σ β_i

A cell is a (target, row) pair, and cells of different targets have kernel value 0. A cell has one
variable or, for ν-SVR, one on each of two sides; β is their sum, and each side keeps its own total.

A fit is a sequence of rounds of two kinds, each checked on all cells in float64:

- pair steps: second-order SMO (Fan, Chen and Lin, 2005) on a dense block of capped size, in the kernel's
  own precision, as two branch-free passes a step. They find out quickly which variables leave their bounds.
- a face step: Newton's method on the variables that are between bounds, with a Cholesky factor that is
  updated as they come and go. It replaces the tens of thousands of pair steps that a large C needs.

Which comes next depends on counted work, never on time or on which kernel rows are in memory.
"""

from typing import Any

import numpy as np

from svmfleet.core.compiled import compiled, inner, larger
from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.kernels import Tile
from svmfleet.core.solver.types import (
    BLOCK,
    FINISHED,
    LANES,
    OK,
    OVERFLOW,
    PAUSED,
    STALLED,
    STEP_LIMIT,
    Fits,
    State,
)

_INDEX = BLOCK - 1
_VECTOR = 16  # no more than the padding of the factor's rows
_BLOCKED = 1e30
_OVERSHOOT = 1.4  # times a pair's own best step. Under 2 the objective still falls, and zigzags are shorter
_SPARE = 384  # places in a block for violators, beyond those for the free cells
_NEAR = 0.85  # the share of a block that goes to free cells, when they do not all fit
_SLIGHT = 1.5  # a warm start that gains most from a multiple under this is not scaled up to its new box
_PATIENCE = 50  # rounds without a lower objective that make a stall
_CALL_WORK = 5e8  # work is counted in units of about one vectorised multiply-add; this is about 0.05 s


@inner
def _slopes(beta: float, low: float, high: float, tube: float, shift: float) -> tuple[float, float]:
    """What to add to a residual to get the gain of raising a variable, and the cost of lowering it."""
    up = -tube if beta >= 0 else tube
    down = tube if beta <= 0 else -tube
    return (up + shift if beta < high else -_BLOCKED), (down + shift if beta > low else _BLOCKED)


@inner
def _stop(beta: float, low: float, high: float, tube: float, rising: bool) -> float:
    """The bound, or the kink at zero, that a moving variable meets first."""
    if rising:
        return 0.0 if beta < 0 < tube else high
    return 0.0 if beta > 0 and tube > 0 else low


@inner
def _is_free(beta: float, low: float, high: float, tube: float) -> bool:
    return (low < beta) & (beta < high) & ((beta != 0) | (tube == 0))


@inner
def _bits(value: Any) -> Any:
    return np.float32(value).view(np.int32)


@inner
def _tagged(bits: Any, index: int) -> Any:
    """With an index in the last bits, so that a maximum carries its own place."""
    return np.int32(np.int32(bits & ~_INDEX) | np.int32(index))


@inner
def _pair_steps(
    block: Tile, residual: Floats, box: Floats, tube: Floats, level: Floats, goal: float, limit: int
) -> int:
    """SMO on a block, until no pair violates by `goal`. `box` is (beta, low, high) × sides × size."""
    real = block.dtype.type
    _, sides, size = box.shape
    width = -(-size // LANES) * LANES
    gradient, diagonal = np.zeros(width, block.dtype), np.ones(width, block.dtype)
    up, down = np.empty((sides, width), block.dtype), np.empty((sides, width), block.dtype)
    scale = 1e-30
    for k in range(size):
        gradient[k], diagonal[k] = residual[k] - level[0], block[k, k] / 2
        scale = max(scale, abs(block[k, k]))
    for side in range(sides):
        shift = level[0] - level[side]  # the arg-max keeps few digits, so each side is centred on its level
        for k in range(width):
            up[side, k], down[side, k] = -_BLOCKED, _BLOCKED
        for k in range(size):
            up[side, k], down[side, k] = _slopes(
                box[0, side, k], box[1, side, k], box[2, side, k], tube[k], shift
            )
    flat = real(4 * np.finfo(block.dtype).eps * scale)  # stands in for a curvature that is not positive
    i, j, side, settled, moved = 0, 0, 0, 0, real(0)
    for step in range(limit):
        side = sides - 1 - side
        best = np.float32(-2 * _BLOCKED)
        for k in range(width):
            gradient[k] -= moved * (block[i, k] - block[j, k])
            best = larger(best, np.int32(_tagged(_bits(gradient[k] + up[side, k]), k)).view(np.float32))
        i = min(int(_bits(best) & _INDEX), size - 1)
        top, own = gradient[i] + up[side, i], diagonal[i]
        # The partner has the most gap ÷ curvature^¾, which favours long steps more than LIBSVM's power of ½
        # and needs fewer. A float's bits are nearly its logarithm, so this takes no division.
        most, widest = np.int32(-(2**31)), real(0)
        for k in range(width):
            gap, curvature = top - gradient[k] - down[side, k], own + diagonal[k] - block[i, k]
            gap = gap if gap > 0 else real(0)
            widest = larger(widest, gap)
            bend = _bits(curvature if curvature > flat else flat)
            power = np.int32(bend - np.int32(bend >> 2))
            most = max(most, _tagged(np.int32(_bits(gap) - power), k))
        j, moved = min(int(most & _INDEX), size - 1), real(0)
        if widest < goal:
            settled += 1
            if settled == sides:
                return step
            continue
        settled = 0
        beta_i, beta_j = box[0, side, i], box[0, side, j]
        stop_i = _stop(beta_i, box[1, side, i], box[2, side, i], tube[i], True)
        stop_j = _stop(beta_j, box[1, side, j], box[2, side, j], tube[j], False)
        curvature = 2 * (np.float64(own) + diagonal[j] - block[i, j])
        newton = max(top - gradient[j] - down[side, j], 0) / max(curvature, 1e-6 * flat)
        length = min(_OVERSHOOT * newton, stop_i - beta_i, beta_j - stop_j)
        box[0, side, i] = beta_i = stop_i if length == stop_i - beta_i else beta_i + length
        box[0, side, j] = beta_j = stop_j if length == beta_j - stop_j else beta_j - length
        shift = level[0] - level[side]
        up[side, i], down[side, i] = _slopes(beta_i, box[1, side, i], box[2, side, i], tube[i], shift)
        up[side, j], down[side, j] = _slopes(beta_j, box[1, side, j], box[2, side, j], tube[j], shift)
        moved = real(length)
    return limit


@compiled
def apply(kernel: Tile, slot: Ints, cells: Ints, change: Floats, residual: Floats) -> float:
    """residual −= K·change. Returns the work."""
    n = slot.size
    moved = _true_places(change != 0)
    at = 0
    while at < moved.size:
        target, row = divmod(cells[moved[at]], n)
        part = residual[target * n : target * n + n]
        a, p = slot[row], change[moved[at]]
        at += 1
        # Four rows a pass, where they are of one target, quarter the traffic on the residual.
        count = 0
        while count < 3 and at + count < moved.size and cells[moved[at + count]] // n == target:
            count += 1
        if count == 3:
            b, c, d = (
                slot[cells[moved[at]] % n],
                slot[cells[moved[at + 1]] % n],
                slot[cells[moved[at + 2]] % n],
            )
            q, r, s = change[moved[at]], change[moved[at + 1]], change[moved[at + 2]]
            at += 3
            for k in range(n):
                part[k] -= p * kernel[a, k] + q * kernel[b, k] + r * kernel[c, k] + s * kernel[d, k]
        else:
            for k in range(n):
                part[k] -= p * kernel[a, k]
    return 0.7 * moved.size * n


@inner
def _gather(kernel: Tile, slot: Ints, state: State, taken: Mask, size: int) -> float:
    """Make the block that of the `size` taken cells, leaving in place those that it has. Returns the work."""
    n, block, chosen, held = slot.size, state.block, state.chosen, state.counters[0].held
    places, count = np.empty(size, np.uint32), 0
    for a in range(size):
        if a < held and taken[chosen[a]]:
            taken[chosen[a]] = False
        else:
            places[count] = a
            count += 1
    state.counters[0].held = size
    entering = _true_places(taken)
    for a in range(count):
        chosen[places[a]] = entering[a]
    targets, rows = np.empty(size, np.uint32), np.empty(size, np.uint32)
    for a in range(size):
        targets[a], rows[a] = divmod(np.uint32(chosen[a]), np.uint32(n))
    for first in range(0, count, 16):  # by sixteens, so that the new rows are in cache when they are mirrored
        some = places[first : min(first + 16, count)]
        for a in some:
            source, target = slot[rows[a]], targets[a]
            for b in range(size):
                block[a, b] = kernel[source, rows[b]] * (targets[b] == target)
        for b in range(size if count < size else 0):
            for a in some:
                block[b, a] = block[a, b]
    for a in range(size):
        for b in range(size, -(-size // LANES) * LANES):
            block[a, b] = 0
    return 10.0 * count * size


@inner
def _true_places(mask: Mask) -> Ints:
    places, count = np.empty(mask.size + 1, np.int64), 0
    for k in range(mask.size):
        places[count] = k
        count += mask[k]
    return places[:count]


@inner
def _pair_round(
    kernel: Tile, slot: Ints, fits: Fits, state: State, size: int, goal: float, limit: int
) -> float:
    """Pair steps on the block. Returns the work."""
    fit, sides, cells = state.counters[0].fit, fits.beta.shape[1], state.chosen[:size]
    box, residual, tube = np.empty((3, sides, size)), np.empty(size), np.empty(size)
    for a in range(size):
        cell = cells[a]
        residual[a], tube[a] = state.residual[cell], fits.tube[fit, cell]
        for side in range(sides):
            box[0, side, a] = fits.beta[fit, side, cell]
            box[1, side, a], box[2, side, a] = fits.low[fit, side, cell], fits.high[fit, side, cell]
    block = state.block if state.block.size else kernel
    steps = _pair_steps(block, residual, box, tube, fits.level[fit], goal, limit)
    fits.steps[fit] += steps + 1
    change = np.zeros(size)
    for side in range(sides):
        for a in range(size):
            change[a] += box[0, side, a] - fits.beta[fit, side, cells[a]]
            fits.beta[fit, side, cells[a]] = box[0, side, a]
    return steps * _step_work(size) + apply(kernel, slot, cells, change, state.residual)


@inner
def _step_work(size: int) -> float:
    return 400.0 + 1.5 * size


@inner
def _face_work(free: int, factored: int, n: int) -> float:
    """A guess, made before the step: new columns of the factor, variables that meet a bound, the residual."""
    new = max(free - factored, 0) + 0.1 * free
    return (0.2 * new + 0.08 * free) * free * (free + 200.0) + (0.7 if n <= BLOCK else 5.0) * free * n


@inner
def _remove(factor: Tile, members: Ints, count: int, place: int, carried: Floats) -> None:
    """Take a member out of the factor by Givens rotations, which also turn each row of `carried`."""
    last = np.uint64(count - 1)
    one = np.uint64(1)
    for a in range(place):
        for k in range(np.uint64(place), last):
            factor[a, k] = factor[a, k + one]
    spare = np.zeros(count + _VECTOR, factor.dtype)
    for k in range(np.uint64(place), last):
        spare[k] = factor[place, k + one]
    for a in range(place, count - 1):
        members[a] = members[a + 1]
        p, q = spare[a], factor[a + 1, a + 1]
        norm = factor.dtype.type(1) / np.sqrt(p * p + q * q)
        cos, sin = p * norm, q * norm
        upper, lower = factor[a], factor[a + 1]
        # Whole vectors: what lies past the last column is never used, and each row has room for it.
        for k in range(np.uint64(a), np.uint64(a + -(-(count - 1 - a) // _VECTOR) * _VECTOR)):
            p, q = spare[k], lower[k + one]
            upper[k], spare[k] = cos * p + sin * q, cos * q - sin * p
        for c in range(carried.shape[0]):
            u, v = carried[c, a], carried[c, a + 1]
            carried[c, a], carried[c, a + 1] = cos * u + sin * v, cos * v - sin * u


@inner
def _refactor(kernel: Tile, slot: Ints, state: State, free: Ints, variables: int) -> None:
    """Make the factor that of the `free` variables, keeping what it can of the last one."""
    n, cells = slot.size, state.residual.size
    factor, members, count = state.factor, state.members, state.counters[0].factored
    pending = np.zeros(variables, np.bool_)
    for variable in free:
        pending[variable] = True
    gone = 0
    for a in range(count):
        gone += not pending[members[a]]
    if 6 * gone > count:
        count = 0
    for a in range(count - 1, -1, -1):
        if not pending[members[a]]:
            _remove(factor, members, count, a, np.empty((0, 0)))
            count -= 1
    kept = count
    for a in range(kept):
        pending[members[a]] = False
    for variable in free:
        if pending[variable]:
            members[count] = variable
            count += 1
    state.counters[0].factored = count
    targets, rows = np.empty(count, np.int64), np.empty(count, np.uint64)
    for a in range(count):
        targets[a], rows[a] = divmod(members[a] % cells, n)
    # Rounding the kernel moves its eigenvalues by about this much, perhaps to below zero.
    noise = max(np.finfo(kernel.dtype).eps, 1e-14) * (2 + np.sqrt(count))
    negligible = np.finfo(kernel.dtype).eps / 100  # dropped, or products of such would be slow subnormals
    real, line = factor.dtype.type, np.empty(count, factor.dtype)
    for a in range(count):
        first, last, source = np.uint64(max(a, kept)), np.uint64(count), slot[rows[a]]
        for k in range(first, last):
            line[k] = kernel[source, rows[k]] * (targets[k] == targets[a])
        for b in range(0, a - 3, 4):
            p, q, r, s = factor[b, a], factor[b + 1, a], factor[b + 2, a], factor[b + 3, a]
            for k in range(first, last):
                line[k] -= (
                    p * factor[b, k] + q * factor[b + 1, k] + r * factor[b + 2, k] + s * factor[b + 3, k]
                )
        for b in range(a - a % 4, a):
            p = factor[b, a]
            for k in range(first, last):
                line[k] -= p * factor[b, k]
        if a >= kept:
            ridge = noise * abs(kernel[source, rows[a]])
            # Where the kernel is not positive definite, a huge pivot holds the variable still.
            line[a] = line[a] + ridge if line[a] > -0.5 * ridge else _BLOCKED
            factor[a, a] = np.sqrt(line[a])
        inverse, least = real(1) / factor[a, a], real(negligible * abs(kernel[source, rows[a]]))
        for k in range(np.uint64(max(a + 1, kept)), last):
            factor[a, k] = line[k] * inverse if abs(line[k]) > least else real(0)


@inner
def _dot(a: Tile, b: Tile, first: int, last: int) -> Any:
    total = a.dtype.type(0)
    for k in range(np.uint64(first), np.uint64(last)):
        total += a[k] * b[k]
    return total


@inner
def _back_substitute(factor: Tile, right: Floats, count: int, out: Tile) -> None:
    """out = R⁻¹·right. Four rows a pass, because each row's sum must wait for the last one's."""
    zero = factor.dtype.type(0)
    for a in range(count - 4, -1, -4):
        p, q, r, s = zero, zero, zero, zero
        for k in range(np.uint64(a + 4), np.uint64(count)):
            p, q = p + factor[a, k] * out[k], q + factor[a + 1, k] * out[k]
            r, s = r + factor[a + 2, k] * out[k], s + factor[a + 3, k] * out[k]
        b, c, d = a + 1, a + 2, a + 3
        out[d] = z = (right[d] - s) / factor[d, d]
        out[c] = y = (right[c] - r - factor[c, d] * z) / factor[c, c]
        out[b] = x = (right[b] - q - factor[b, d] * z - factor[b, c] * y) / factor[b, b]
        out[a] = (right[a] - p - factor[a, d] * z - factor[a, c] * y - factor[a, b] * x) / factor[a, a]
    for a in range(count % 4 - 1, -1, -1):
        out[a] = (right[a] - _dot(factor[a], out, a + 1, count)) / factor[a, a]


@inner
def _face_round(kernel: Tile, slot: Ints, fits: Fits, state: State, free: Ints) -> float:
    """Minimise over the free variables, fixing each that meets a bound on the way. Returns the work."""
    fit, (_, sides, cells) = state.counters[0].fit, fits.beta.shape
    beta, low, high = fits.beta[fit].ravel(), fits.low[fit].ravel(), fits.high[fit].ravel()
    work = _face_work(free.size, state.counters[0].factored, 0)
    _refactor(kernel, slot, state, free, beta.size)
    factor, members, count = state.factor, state.members, free.size
    # Rows of `solved`: R⁻ᵀ times each side's indicator, then R⁻ᵀ times the gradient.
    solved, before = np.zeros((sides + 1, count)), np.empty(count)
    # For each member: its value, where it must stop when it falls and when it rises, and its side.
    now, floor, ceiling, on_second = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for a in range(count):
        before[a], variable = beta[free[a]], members[a]
        side, cell = divmod(variable, cells)
        tube = fits.tube[fit, cell]
        solved[side, a] = 1
        solved[sides, a] = state.residual[cell] - fits.level[fit, side] - np.sign(beta[variable]) * tube
        now[a], on_second[a] = beta[variable], side
        floor[a] = _stop(now[a], low[variable], high[variable], tube, False)
        ceiling[a] = _stop(now[a], low[variable], high[variable], tube, True)
    for c in range(sides + 1):
        for a in range(count):
            solved[c, a] = value = solved[c, a] / factor[a, a]
            for k in range(np.uint64(a + 1), np.uint64(count)):
                solved[c, k] -= value * factor[a, k]
    left = np.zeros(sides, np.int64)
    for variable in free:
        left[variable // cells] += 1
    gradient, newton, direction = solved[sides], np.empty(count, factor.dtype), np.empty(count)
    haste = np.empty(count)  # a move ÷ the room for it
    while count > 1:
        for c in range(sides):  # Gram-Schmidt: what is left of the gradient keeps each side's total
            norm = _dot(solved[c], solved[c], 0, count)
            for other in range(c + 1, sides + 1):
                share = _dot(solved[c], solved[other], 0, count) / norm if left[c] else 0.0
                for k in range(count):
                    solved[other, k] -= share * solved[c, k]
        _back_substitute(factor, gradient, count, newton)
        # Rounding would move each side's total, most where rows repeat.
        total, second = 0.0, 0.0
        for a in range(count):
            total, second = total + newton[a], second + newton[a] * on_second[a]
        drift = (total - second) / max(left[0], 1)
        extra = second / max(left[-1], 1) - drift
        for a in range(count):
            direction[a] = move = newton[a] - drift - extra * on_second[a]
            room = ceiling[a] - now[a] if move > 0 else now[a] - floor[a]
            haste[a] = abs(move) / (room + 1e-200)
        most = _largest(haste[:count])
        length = 1 / max(most, 1.0)
        for a in range(count):
            now[a] = -larger(-larger(now[a] + length * direction[a], floor[a]), -ceiling[a])
            gradient[a] *= 1 - length
        if not most > 1:
            break
        hit = 0
        while hit < count - 1 and haste[hit] != most:
            hit += 1
        beta[members[hit]] = ceiling[hit] if direction[hit] > 0 else floor[hit]
        left[members[hit] // cells] -= 1
        _remove(factor, members, count, hit, solved)
        count -= 1
        for row in (now, floor, ceiling, on_second):
            for k in range(np.uint64(hit), np.uint64(count)):
                row[k] = row[k + np.uint64(1)]
    for a in range(count):
        beta[members[a]] = now[a]
    state.counters[0].factored = count
    moved, change = np.empty(free.size, np.int64), np.empty(free.size)
    for a in range(free.size):
        moved[a], change[a] = free[a] % cells, beta[free[a]] - before[a]
    fits.steps[fit] += free.size  # about what it costs, in pair steps
    return work + apply(kernel, slot, moved, change, state.residual)


@compiled
def survey(
    fits: Fits, fit: int, origin: Floats, residual: Floats, urge: Floats, free: Ints
) -> tuple[float, float, int]:
    """Set the levels, how much each cell wants to rise and to fall, and the list of free variables.

    `fits.y` is the residual at β = `origin`, from where the objective is measured.
    Returns the largest violation, the objective and the number of free variables.
    """
    _, sides, cells = fits.beta.shape
    y, tube = fits.y[fit], fits.tube[fit]
    worst, objective, count = 0.0, 0.0, 0
    for side in range(sides):
        beta, low, high = fits.beta[fit, side], fits.low[fit, side], fits.high[fit, side]
        gain, cost = urge[2 * side], urge[2 * side + 1]
        for k in range(cells):
            up, down = _slopes(beta[k], low[k], high[k], tube[k], 0.0)
            gain[k], cost[k] = residual[k] + up, -(residual[k] + down)
            objective += tube[k] * abs(beta[k]) - 0.5 * (beta[k] - origin[side, k]) * (y[k] + residual[k])
        top, bottom = _largest(gain), -_largest(cost)
        total, first = 0.0, count
        for k in range(cells):
            free[count] = side * cells + k
            count += _is_free(beta[k], low[k], high[k], tube[k])
        for a in range(first, count):
            total += gain[free[a] - side * cells]
        worst = max(worst, top - bottom)
        rises, falls = top > -_BLOCKED / 2, bottom < _BLOCKED / 2
        # LIBSVM's rule: the mean over the free variables, or else the middle of what the bounds allow.
        middle = (top * rises + bottom * falls) / max(rises + falls, 1)
        fits.level[fit, side] = total / (count - first) if count > first else middle
    return worst, objective, count


@inner
def _largest(values: Floats) -> float:
    best = -np.inf
    for k in range(values.size):
        best = larger(best, values[k])
    return best


@inner
def _take_largest(values: Floats, places: Ints, count: int, wanted: int, taken: Mask) -> None:
    """Mark the places of the largest of `count` values, by quickselect with branch-free partitions."""
    while wanted:
        pivot, above, equal = values[count // 2], 0, 0
        for k in range(count):
            above += values[k] > pivot
            equal += values[k] == pivot
        rest = 0
        if above >= wanted:
            for k in range(count):
                value = values[k]
                values[rest], places[rest] = value, places[k]
                rest += value > pivot
        else:
            ties = min(equal, wanted - above)
            wanted -= above + ties
            for k in range(count):
                value, place = values[k], places[k]
                tie = (value == pivot) & (ties > 0)
                ties -= tie
                taken[place] = (value > pivot) | tie
                values[rest], places[rest] = value, place
                rest += value < pivot
        count = rest


@inner
def _worst_cell(urge: Floats, level: Floats) -> int:
    """The one that is furthest on the wrong side of its level."""
    worst, place = -np.inf, 0
    for way in range(len(urge)):
        shift = level[way // 2] if way % 2 else -level[way // 2]
        for k in range(urge.shape[1]):
            if urge[way, k] + shift > worst:
                worst, place = urge[way, k] + shift, k
    return place


@inner
def _choose(kernel: Tile, slot: Ints, urge: Floats, free: Ints, centre: int, size: int) -> Mask:
    """The free cells, or those nearest to a `centre` other than −1, then the top of each row of `urge`."""
    n, (ways, cells) = slot.size, urge.shape
    values, places = np.empty(cells), np.empty(cells, np.int64)
    taken = np.zeros(cells, np.bool_)
    for variable in free:
        taken[variable % cells] = True
    if centre >= 0:
        near = _true_places(taken)
        for a, cell in enumerate(near):
            taken[cell], places[a] = False, cell
            values[a] = kernel[slot[centre % n], cell % n] if cell // n == centre // n else -_BLOCKED
        _take_largest(values, places, near.size, min(int(_NEAR * size), near.size), taken)
    room = size
    for k in range(cells):
        room -= taken[k]
    for way in range(ways):
        count = 0
        for k in range(cells):
            values[count], places[count] = urge[way, k], k
            count += not taken[k]
        _take_largest(values, places, count, (room + way) // ways, taken)
    return taken


@inner
def _best_multiple(fits: Fits, fit: int, residual: Floats) -> float:
    """The multiple of the last fit's solution, from 1 up, that has the least objective."""
    gain, energy = 0.0, 0.0
    for k in range(residual.size):
        beta, y = fits.beta[fit - 1, 0, k], fits.y[fit, k]
        gain += beta * y - abs(beta) * fits.tube[fit, k]
        energy += beta * (y - residual[k])
    return max(gain / energy, 1.0) if energy > 0 else np.inf


@compiled
def start(fits: Fits, fit: int, residual: Floats) -> None:
    """Set a fit's first β and residual. `residual` comes in as the last fit's."""
    ratio = fits.warm[fit]
    if not ratio:
        for k in range(residual.size):
            residual[k] = fits.y[fit, k]
        return
    # With few variables at a bound, a larger box changes little, and scaling up with it would overshoot.
    best = _best_multiple(fits, fit, residual) if fits.beta.shape[1] == 1 else np.inf
    if best < min(_SLIGHT, ratio):
        for k in range(residual.size):
            residual[k] = fits.y[fit, k] - best * (fits.y[fit - 1, k] - residual[k])
            scaled = best * fits.beta[fit - 1, 0, k]
            fits.beta[fit, 0, k] = min(max(scaled, fits.low[fit, 0, k]), fits.high[fit, 0, k])
        return
    for k in range(residual.size):
        residual[k] = fits.y[fit, k] - ratio * (fits.y[fit - 1, k] - residual[k])
        for side in range(fits.beta.shape[1]):
            last, low, high = fits.beta[fit - 1, side, k], fits.low[fit, side, k], fits.high[fit, side, k]
            scaled = low if last == fits.low[fit - 1, side, k] else min(max(ratio * last, low), high)
            fits.beta[fit, side, k] = high if last == fits.high[fit - 1, side, k] else scaled


@inner
def _missing(slot: Ints, variables: Ints, wanted: Ints) -> bool:
    missing = False
    for a in range(variables.size):
        wanted[a] = variables[a] % slot.size
        missing |= slot[wanted[a]] < 0
    return missing


@compiled
def verdict(objective: float, solved: bool, exhausted: bool, idle: bool) -> int:
    """A fit's status, or −1 if it goes on."""
    if not abs(objective) < _BLOCKED:
        return OVERFLOW
    if solved:
        return OK
    if exhausted:
        return STEP_LIMIT
    return STALLED if idle else -1


@compiled
def advance(kernels: Tile, slot: Ints, fits: Fits, state: State, tolerance: float, step_limit: int) -> int:
    """Work on the batch for a bounded time. The fits divide evenly among the kernels, in order.

    A kernel's row r is `kernel[slot[r]]`, or absent if that is -1.
    Returns FINISHED, PAUSED, or how many rows it has listed in `state.wanted`.
    """
    counters = state.counters[0]
    total, sides, cells = fits.beta.shape
    urge, free = np.empty((2 * sides, cells)), np.empty(sides * cells + 1, np.int64)
    work = 0.0
    while counters.fit < total:
        if work > _CALL_WORK:
            return PAUSED
        fit = counters.fit
        number, turn = divmod(fit, total // len(kernels))
        kernel = kernels[number]
        if not counters.started:
            if turn == 0:
                counters.factored = 0
            start(fits, fit, state.residual)
            counters.started, counters.idle, counters.objective, counters.credit = 1, 0, np.inf, 0.0
        violation, objective, count = survey(fits, fit, state.origin, state.residual, urge, free)
        work += 20.0 * cells
        status = verdict(
            objective, violation < tolerance, fits.steps[fit] >= step_limit, counters.idle >= _PATIENCE
        )
        if status >= 0:
            fits.status[fit] = status
            counters.fit, counters.started = fit + 1, 0
            continue
        # A face step is taken once the pair steps since the last have cost as much as it is likely to.
        price = _face_work(count, counters.factored, slot.size) if count <= state.members.size else np.inf
        if count > sides and counters.credit > price:
            if _missing(slot, free[:count], state.wanted):
                return count
            work += _face_round(kernel, slot, fits, state, free[:count])
            counters.credit = 0.0
        else:
            size, goal, spent, centre = cells, 0.9 * tolerance, 0.0, -1
            if state.block.size:
                size = min((count + count // 4 + _SPARE) // LANES * LANES, len(state.block))
                # Neighbours hold each other back, so they must move in one block.
                centre = _worst_cell(urge, fits.level[fit]) if count > 0.9 * size else -1
                if centre >= 0 and slot[centre % slot.size] < 0:
                    state.wanted[0] = centre % slot.size
                    return 1
                taken = _choose(kernel, slot, urge, free[:count], centre, size)
                if _missing(slot, _true_places(taken), state.wanted):
                    return size
                spent = _gather(kernel, slot, state, taken, size)
                if size < cells:  # the cells left out will change the picture, so precision can wait
                    goal = max(goal, 0.01 * violation)
            due = min((price - counters.credit) / _step_work(size), (8.0 if centre < 0 else 16.0) * size)
            spent += _pair_round(kernel, slot, fits, state, size, goal, int(max(due, 0.3 * size)) + 20)
            work += spent
            counters.credit += spent
        counters.rounds += 1
        counters.idle = 0 if objective < counters.objective else counters.idle + 1
        counters.objective = min(objective, counters.objective)
    return FINISHED
