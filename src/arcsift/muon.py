"""The Muon optimiser, which needs fewer steps than AdamW alone.

torch's and timm's versions orthogonalise in bfloat16, which is very slow on processors without it.
"""

import torch

MOMENTUM = 0.93
WEIGHT_DECAY = 0.05
# The shorter side of the matrices that are orthogonalised. On a CPU, larger ones would cost more than the network.
MATRIX_SIDES = range(24, 257)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Five Newton–Schulz steps, which bring all singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.AdamW):
    """Weight matrices of middling size step along their orthogonalised momentum; everything else follows AdamW."""

    def __init__(self, network: torch.nn.Module) -> None:
        def is_matrix(weight: torch.Tensor) -> bool:
            return weight.ndim > 1 and min(len(weight), weight[0].numel()) in MATRIX_SIDES

        weights = list(network.parameters())
        groups = [{"params": [weight for weight in weights if is_matrix(weight) == side]} for side in (False, True)]
        super().__init__(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        matrices = self.param_groups[1]
        for weight in matrices["params"]:
            if weight.grad is None:
                continue
            # The state mirrors AdamW's own, so that AdamW can save and load it.
            state = self.state[weight] or {"step": torch.tensor(0.0), "exp_avg": torch.zeros_like(weight)}
            self.state[weight] = state
            update = weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            weight.mul_(1 - matrices["lr"] * WEIGHT_DECAY)
            weight.add_(
                _orthogonalised(update).reshape(weight.shape), alpha=-0.2 * matrices["lr"] * max(update.shape) ** 0.5
            )
            weight.grad = None
        super().step()
