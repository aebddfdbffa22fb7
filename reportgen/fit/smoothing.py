"""How strongly each smooth term is penalized: by restricted maximum likelihood, as mixed models do."""

import numpy as np

from reportgen.fit.qr import cholesky, inverse_of, solve_normal

ROUNDS = 25
SETTLED = 0.05  # change in every term's effective degrees of freedom
BIAS_ERRORS, EASING, EASINGS = 0.6, 3.0, 3  # a penalty is eased while it biases an effect by this many errors
WEAKEST, STRONGEST = 1e-7, 1e4  # penalties, as shares of the information in a term's columns


def smoothing_penalty(
    gram: np.ndarray, blocks: list[list[int]], spare: int, variance: float | None, watched: np.ndarray
) -> np.ndarray:
    """(slots,): a penalty for each of the `blocks`, by the updates of Fellner and Schall.

    `gram` ends with the response. `spare` counts the rows beyond the free slots, and `variance` is that of
    the residuals where it is known. `watched` is (slots, blocks): the effects that a block must not bias.
    """
    penalty, smooth = np.zeros(len(gram) - 1), [slot for block in blocks for slot in block]
    if not smooth:
        return penalty
    free, rest = np.setdiff1d(np.arange(len(penalty)), smooth), np.array([*smooth, -1])
    scale = np.diag(gram)[smooth]
    across = gram[np.ix_(free, rest)]
    among = gram[np.ix_(free, free)]
    carried = solve_normal(among, across) if len(free) else across
    gram = gram[np.ix_(rest, rest)] - across.T @ carried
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
    # What a penalty takes from a curve goes to the columns that follow that curve.
    own = np.sum(inverse_of(cholesky(among)) ** 2, axis=1) if watched[free].any() else None
    for _ in range(0 if own is None else EASINGS):
        each = np.repeat(strengths, sizes)
        root = inverse_of(cholesky(gram[:-1, :-1] + np.diag(each)))
        spread, beta = carried[:, :-1] @ root, root @ (root.T @ gram[:-1, -1])
        biases = np.add.reduceat(spread @ root.T * (each * beta), starts, axis=1)
        errors = np.sqrt(noise * (own + np.sum(spread**2, axis=1)))
        is_biasing = np.any(watched[free] & (np.abs(biases) > BIAS_ERRORS * errors[:, None]), axis=0)
        if not is_biasing.any():
            break
        strengths = np.where(is_biasing, np.maximum(strengths / EASING, WEAKEST * information), strengths)
    penalty[smooth] = np.repeat(strengths, sizes)
    return penalty
