"""Muon: momentum made orthogonal. torch's own works in bfloat16, which most CPUs do slowly."""

from typing import Any

MOMENTUM = 0.92


def muon_step(matrix: Any, momentum: Any, rate: float, weight_decay: float, width: int) -> None:
    """Update a tensor from its gradient. `width` scales the step to the size of Adam's."""
    momentum.lerp_(matrix.grad, 1 - MOMENTUM)
    step, is_tall = matrix.grad.lerp(momentum, MOMENTUM), len(momentum) > len(momentum.T)
    step = (step.T if is_tall else step) / (step.norm() + 1e-9)
    for _ in range(5):  # Newton-Schulz: drives every singular value towards 1
        gram = step @ step.T
        step = step.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
    size = 0.2 * width**0.5 * rate
    matrix.data.mul_(1 - rate * weight_decay).sub_(step.T if is_tall else step, alpha=size)
