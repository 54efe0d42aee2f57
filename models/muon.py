"""Muon: momentum made orthogonal. torch's own works in bfloat16, which most CPUs do slowly."""

from typing import Any

MOMENTUM = 0.92


def orthogonalized(stack: Any) -> Any:
    """Newton-Schulz: drives every singular value of each matrix in a tensor's stack towards 1."""
    is_tall = stack.shape[1] > stack.shape[2]
    step = (stack.mT if is_tall else stack) / (stack.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = step @ step.mT
        step = step.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
    return step.mT if is_tall else step


def step_size(rate: float, width: int) -> float:
    """Scales an orthogonal step to the size of Adam's."""
    return 0.2 * width**0.5 * rate


def muon_step(matrix: Any, momentum: Any, rate: float, weight_decay: float, width: int) -> None:
    """Update a tensor from its gradient."""
    momentum.lerp_(matrix.grad, 1 - MOMENTUM)
    step = orthogonalized(matrix.grad.lerp(momentum, MOMENTUM)[None])[0]
    matrix.data.mul_(1 - rate * weight_decay).sub_(step, alpha=step_size(rate, width))
