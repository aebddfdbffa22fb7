"""How strongly each smooth term is penalized: by restricted maximum likelihood, as mixed models do."""

import numpy as np

from reportgen.fit.qr import cholesky, inverse_of, solve_normal

ROUNDS = 25
SETTLED = 0.05  # change in every term's effective degrees of freedom
WEAKEST, STRONGEST = 1e-7, 1e4  # penalties, as shares of the information in a term's columns


def smoothing_penalty(
    gram: np.ndarray, blocks: list[list[int]], spare: int, variance: float | None
) -> np.ndarray:
    """(slots,): a penalty for each of the `blocks`, by the updates of Fellner and Schall.

    `gram` ends with the response. `spare` counts the rows beyond the free slots, and `variance` is that of
    the residuals where it is known.
    """
    penalty, smooth = np.zeros(len(gram) - 1), [slot for block in blocks for slot in block]
    if not smooth:
        return penalty
    free, rest = np.setdiff1d(np.arange(len(penalty)), smooth), np.array([*smooth, -1])
    scale = np.diag(gram)[smooth]
    across = gram[np.ix_(free, rest)]
    gram = gram[np.ix_(rest, rest)] - (
        across.T @ solve_normal(gram[np.ix_(free, free)], across) if len(free) else 0
    )
    sizes = np.array([len(block) for block in blocks])
    starts = np.cumsum(sizes) - sizes
    information = np.add.reduceat(scale, starts) / sizes + 1e-12 * scale.max() + 1e-300
    strengths, before = information / 1000, np.zeros(len(blocks))
    for _ in range(ROUNDS):
        each = np.repeat(strengths, sizes)
        root = inverse_of(cholesky(gram[:-1, :-1] + np.diag(each)))
        beta = root @ (root.T @ gram[:-1, -1])
        edf = np.maximum(sizes - strengths * np.add.reduceat(np.einsum("ij,ij->i", root, root), starts), 1e-9)
        missed = gram[-1, -1] - beta @ gram[:-1, -1] - each @ beta**2
        noise = variance or max(missed, 0) / max(spare - edf.sum(), 1)
        strengths = noise * edf / np.maximum(np.add.reduceat(beta**2, starts), 1e-300)
        strengths = np.clip(strengths, WEAKEST * information, STRONGEST * information)
        if np.abs(edf - before).max() < SETTLED:
            break
        before = edf
    penalty[smooth] = np.repeat(strengths, sizes)
    return penalty
