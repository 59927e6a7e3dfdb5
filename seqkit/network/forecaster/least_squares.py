"""Generalised least squares with a sparse prior, for a batch of series, in operations that every export has.

Tensors are (steps, series, columns), with a step 0 that is never observed, as in `history`.
"""

from keras import ops

from seqkit.network.forecaster.history import TINY, at, below
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.plan import Plan

# At the short season, the long one, and one step. A stronger last filter would keep only the quickest
# moves, to which a target seldom responds in full.
MAX_AUTOCORRELATIONS = (0.9, 0.9, 0.5)
RELEVANCE_ROUNDS = 3
SQUARINGS = 9  # enough to solve a system whose condition number is a few hundred


def fit_regression(
    target: Tensor, columns: Tensor, hurdles: Tensor, observed: Tensor, plan: Plan
) -> tuple[Tensor, Tensor]:
    """Returns (1, series, columns) coefficients and their variances.

    Level, season and momentum are the network's to forecast. They are filtered out of the target and the
    columns alike, or any input that drifts would seem to matter. The second fit filters by the first one's
    residuals, and gives outliers less weight.
    """
    both = ops.concatenate([target, columns], axis=2)
    sums, counts = ops.cumsum(both, axis=0), ops.cumsum(observed, axis=0)
    first, last = plan["local"][:, 0], plan["local"][:, 1]
    local = (at(sums, last) - at(sums, first)) / ops.maximum(at(counts, last) - at(counts, first), 1.0)
    both, count = (both - local) * observed, ops.maximum(total(observed), 1.0)
    filtered, _ = whitened(both, both[:, :, :1], observed, plan)
    coefficients, _ = _relevant_ridge(filtered, hurdles, count)
    residuals = both[:, :, :1] - fitted(both[:, :, 1:], coefficients)
    filtered, residuals = whitened(both, residuals, observed, plan)
    squares = residuals * residuals
    weights = 1 / ops.sqrt(1 + 0.3 * squares / (total(squares) / count + TINY))
    return _relevant_ridge(filtered * weights, hurdles, count)


def whitened(values: Tensor, residuals: Tensor, observed: Tensor, plan: Plan) -> tuple[Tensor, Tensor]:
    """Takes out of both what the autocorrelation of `residuals` predicts, by Prais and Winsten's filter."""
    for index, most in enumerate(MAX_AUTOCORRELATIONS):
        earlier, squares = plan["filter_lags"][:, index], residuals * residuals
        paired, lagged = observed * at(observed, earlier), at(residuals, earlier)
        prior = 10 * total(squares) / ops.maximum(total(observed), 1.0)  # a few pairs show no correlation
        power = total((squares + lagged * lagged) * paired) + prior + TINY
        correlation = ops.clip(2 * total(residuals * lagged) / power, 0.0, most)
        weight, kept = correlation * paired, paired + (1 - paired) * ops.sqrt(1 - correlation * correlation)
        values, residuals = values * kept - at(values, earlier) * weight, residuals * kept - lagged * weight
    return values, residuals


def _relevant_ridge(both: Tensor, hurdles: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """Regresses the first column on the others, and shrinks each coefficient by its own evidence (ARD)."""
    products = ops.matmul(ops.transpose(both, (1, 2, 0)), swap(both))  # (series, columns, columns)
    norms, hurdles, count = ops.sqrt(swap(total(both * both)) + 1e-8), swap(hurdles), swap(count)
    correlations = products / norms / _transposed(norms)
    gram, wanted = correlations[:, 1:, 1:], correlations[:, :1, 1:]
    position = ops.cumsum(ops.ones_like(wanted), axis=2)
    identity = below(ops.abs(position - _transposed(position)), 0.5)
    prior = 0.5 * ops.ones_like(wanted) / ops.max(position, axis=2, keepdims=True)  # each one's variance
    noise = 1 / count
    for _ in range(RELEVANCE_ROUNDS):
        determined = prior / (prior + noise)  # the share of a coefficient that the data decides
        coefficients = _solve(gram, determined, wanted, identity)
        unexplained = 1 - ops.sum(coefficients * wanted, axis=2, keepdims=True)
        freedom = count - 2 - ops.sum(determined, axis=2, keepdims=True)
        noise = ops.maximum(unexplained, 1e-3) / ops.maximum(freedom, 1.0)
        unshrunk = coefficients / (determined + 1e-3)
        prior = ops.relu(unshrunk * unshrunk - hurdles * noise) + TINY
    units = norms[:, :, :1] / norms[:, :, 1:] * below(2e-4, norms[:, :, 1:])  # 0 for an empty column
    return swap(coefficients * units), swap(noise * determined * units * units)


def _solve(gram: Tensor, determined: Tensor, wanted: Tensor, identity: Tensor) -> Tensor:
    """Solves the ridge system, scaled so that its diagonal is 1."""
    root = ops.sqrt(determined)
    system = gram * root * _transposed(root) + identity * (1 - determined)
    bound = ops.max(ops.sum(ops.abs(system), axis=2, keepdims=True), axis=1, keepdims=True) + 1e-3
    return neumann_solve(system / bound, wanted * root / bound, identity, SQUARINGS) * root


def neumann_solve(system: Tensor, wanted: Tensor, identity: Tensor, squarings: int) -> Tensor:
    """Solves for (series, 1, terms) rows, since no export format has a matrix inverse.

    The system is symmetric, with eigenvalues from 0 to 1. Those under 2 ** -squarings are damped.
    """
    remainder, solution = -system + identity, wanted
    for _ in range(squarings):
        solution += ops.matmul(solution, remainder)
        remainder = ops.matmul(remainder, remainder)
    return solution


def fitted(columns: Tensor, coefficients: Tensor) -> Tensor:
    return ops.sum(columns * coefficients, axis=2, keepdims=True)


def total(values: Tensor) -> Tensor:
    return ops.sum(values, axis=0, keepdims=True)


def swap(values: Tensor) -> Tensor:
    """Swaps the axes of steps and series."""
    return ops.transpose(values, (1, 0, 2))


def _transposed(matrices: Tensor) -> Tensor:
    return ops.transpose(matrices, (0, 2, 1))
