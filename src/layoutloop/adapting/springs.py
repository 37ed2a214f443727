"""Lengths that give way like springs, within hard limits."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

# A sum of the unknowns, as a factor for each. The last factor is a constant.
Sum = NDArray[np.float64]

_INFEASIBLE, _SLACK = 1e-13, 0.05


@dataclass
class Springs:
    _springs: list[Sum] = field(default_factory=list)
    _limits: list[Sum] = field(default_factory=list)

    def pull(self, length: Sum, rest: float, give: float) -> None:
        """Springs in a row share a change in proportion to their `give`."""
        self._springs.append(np.append(length[:-1], length[-1] - rest) / np.sqrt(give))

    def at_least(self, length: Sum, least: float) -> None:
        self._limits.append(np.append(length[:-1], length[-1] - least))

    def solve(self) -> NDArray[np.float64] | None:
        """The unknowns of least energy, if any keep the limits. It is Lawson and Hanson's reduction to NNLS."""
        springs, limits = np.array(self._springs), np.reshape(self._limits, (-1, len(self._springs[0])))
        q, r = np.linalg.qr(springs[:, :-1])
        free = solve_triangular(r, -q.T @ springs[:, -1])
        lack = -(limits[:, :-1] @ free + limits[:, -1])
        if lack.max(initial=0) <= _SLACK:
            return free
        system = np.vstack([solve_triangular(r, limits[:, :-1].T, trans="T"), (lack - _SLACK / 2) / lack.max()])
        system /= np.linalg.norm(system, axis=0) + 1e-12
        target = np.eye(len(system))[-1]
        residual = system @ nnls(system, target, maxiter=100 * len(limits))[0] - target
        if -residual[-1] < _INFEASIBLE:
            return None
        found = free + solve_triangular(r, -lack.max() * residual[:-1] / residual[-1])
        return found if (limits[:, :-1] @ found + limits[:, -1]).min() > -10 * _SLACK else None
