"""Draw EoS where the joint posterior lies, by adaptive multiple importance sampling.

Each stage fits a proposal to all the draws so far, under a likelihood that is tempered just
enough to leave them a few hundred effective. Every draw is weighted against the mixture of all
the proposals, the first of which is the prior, so the weights are bounded and nothing is wasted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ccal.errors import CcalError
from ccal.kernels.mixtures import Mixture
from ccal.kernels.types import Floats
from ccal.kernels.weights import effective_count, normalised, thin
from ccal.models.eos import FAMILIES

TARGET, MARGIN = 1000, 1.5  # effective EoS
FITTING_SIZE = 150  # effective draws that a tempered stage keeps
POINTS_PER_STAGE, MOST_STAGES = 6000, 60
KEPT = 6000


class Refined(NamedTuple):
    points: Floats  # (eos, 4), in the unit cube
    prior: Floats  # each one's share of the family's prior
    solved: int


def _temperature(log_prior: Floats, log_likelihood: Floats) -> float:
    """The highest power of the likelihood that leaves enough effective draws."""
    for power in np.geomspace(1, 1e-7, 70):
        if effective_count(normalised(log_prior + power * log_likelihood)) >= FITTING_SIZE:
            break
    return float(power)


def refine(
    family: str, weigh: Callable[[Floats], tuple[np.ndarray, Floats]], rng: np.random.Generator
) -> Refined:
    """`weigh` gives the indices of the viable points, and their ln L as (mass prior, point)."""
    first_count = FAMILIES[family].first_points
    points = rng.random((first_count, 4))
    viable, log_likelihood = weigh(points)
    points, proposals = points[viable], list[Mixture]()
    log_density = np.full(len(points), np.log(first_count))  # of draws, in the unit cube
    for _ in range(MOST_STAGES):
        if not np.isfinite(log_likelihood).any(axis=1).all():
            raise CcalError(f"no {family} EoS supports all of these events together")
        sizes = effective_count(normalised(log_likelihood - log_density))
        if sizes.min() >= MARGIN * TARGET:
            break
        neediest = log_likelihood[sizes.argmin()]
        tempered = _temperature(-log_density, neediest) * neediest - log_density
        proposals.append(
            proposal := Mixture(points.T, np.maximum(tempered, tempered.max() - 500), rng)
        )
        drawn = proposal.draw(POINTS_PER_STAGE, rng).T
        viable, added = weigh(drawn)
        logs = [one.log_density(drawn[viable].T) + np.log(POINTS_PER_STAGE) for one in proposals]
        own = logsumexp([*logs, np.full(viable.size, np.log(first_count))], axis=0)
        earlier = np.logaddexp(
            log_density, proposal.log_density(points.T) + np.log(POINTS_PER_STAGE)
        )
        points, log_density = np.vstack([points, drawn[viable]]), np.append(earlier, own)
        log_likelihood = np.hstack([log_likelihood, added])
    # Keep what the posterior needs, and enough of the rest to follow it back to the prior.
    need = normalised(log_likelihood - log_density).max(axis=0)
    broader = [
        normalised(power * log_likelihood[0].clip(-1e30) - log_density)
        for power in (0, 0.01, 0.1, 0.4)
    ]
    log_need = np.log(2 * need + np.mean(broader, axis=0) + 1e-300)
    kept, log_weight = thin(log_need, min(KEPT, len(points) - 1), rng)
    order = kept.argsort()
    return Refined(
        points[kept[order]],
        normalised((log_weight - (log_need + log_density)[kept])[order]),
        len(points),
    )
