"""Mixed-precision AdamW and Muon, on flat buffers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from goldilex.config.train import TrainSettings
from goldilex.models.transformer import Transformer
from goldilex.training.muon import apply_muon_update

ADAM_BETA1 = 0.9
ADAM_EPSILON = 1e-9
# The two Adam groups. A Muon group is keyed by the shape of its matrices.
DECAYED, UNDECAYED = "decayed", "undecayed"


class MixedPrecisionOptimizer:
    """Keeps `model` in `dtype`, and accumulates gradients and updates in float32 master weights.

    Casting once per update is far cheaper than autocast's cast at every use. All parameters are
    views of one buffer, so an update takes a few operators per group, and one all-reduce.
    """

    def __init__(self, model: Transformer, params: TrainSettings, dtype: torch.dtype) -> None:
        self.params = params
        groups = _group_parameters(model, use_muon=params.optimizer == "muon")
        named = {name: value for group in groups.values() for name, value in group.items()}
        self.names, self.parameters = list(named), list(named.values())
        self.master_weights = torch.cat([value.detach().flatten() for value in self.parameters])
        self.model_weights = self.master_weights.to(dtype)
        for parameter, view in zip(
            self.parameters, self._split_buffer(self.model_weights), strict=True
        ):
            parameter.data = view
        self.gradient = torch.zeros_like(self.master_weights)
        self._gradient_views = self._split_buffer(self.gradient)

        sizes = [sum(value.numel() for value in group.values()) for group in groups.values()]
        ends = accumulate(sizes)
        self._slices = {
            key: slice(end - size, end) for key, size, end in zip(groups, sizes, ends, strict=True)
        }
        self.state = {"momentum": torch.zeros_like(self.gradient)}
        for key in (DECAYED, UNDECAYED):
            self.state[f"{key}.variance"] = torch.zeros_like(self.gradient[self._slices[key]])
            self.state[f"{key}.step"] = self.gradient.new_zeros(())

    def accumulate_gradients(self, gradients: Sequence[Tensor]) -> None:
        """`gradients` is in the order of `self.parameters`."""
        for view, gradient in zip(self._gradient_views, gradients, strict=True):
            view.add_(gradient)

    @torch.no_grad()
    def apply_update(self, rate_factor: Tensor) -> None:
        """Step at `rate_factor` times the peak learning rates, and zero the gradient."""
        params = self.params
        for key, span in self._slices.items():
            buffers = self.master_weights[span], self.gradient[span], self.state["momentum"][span]
            if isinstance(key, str):
                self._apply_adamw_update(key, *buffers, params.learning_rate * rate_factor)
            else:
                weights, gradient, momentum = (buffer.view(-1, *key) for buffer in buffers)
                rate, dtype = params.muon_learning_rate * rate_factor, self.model_weights.dtype
                apply_muon_update(weights, gradient, momentum, rate, params.weight_decay, dtype)
        self.model_weights.copy_(self.master_weights)
        self.gradient.zero_()

    def _apply_adamw_update(
        self, key: str, weights: Tensor, gradient: Tensor, momentum: Tensor, rate: Tensor
    ) -> None:
        # The functional form, because torch.optim's classes import the compiler, which is slow.
        adamw(
            [weights],
            [gradient],
            [momentum],
            [self.state[f"{key}.variance"]],
            [],
            [self.state[f"{key}.step"]],
            fused=True,
            amsgrad=False,
            beta1=ADAM_BETA1,
            beta2=self.params.adam_beta2,
            lr=rate if rate.is_cpu else rate.float(),
            weight_decay=self.params.weight_decay if key == DECAYED else 0.0,
            eps=ADAM_EPSILON,
            maximize=False,
        )

    def get_master_weights(self) -> dict[str, Tensor]:
        """Return a copy on the CPU, by parameter name."""
        views = self._split_buffer(self.master_weights.cpu())
        return {name: view.clone() for name, view in zip(self.names, views, strict=True)}

    def load_state(self, weights: Mapping[str, Tensor], state: Mapping[str, Tensor]) -> None:
        self.master_weights.copy_(torch.cat([weights[name].flatten() for name in self.names]))
        self.model_weights.copy_(self.master_weights)
        for name, tensor in self.state.items():
            tensor.copy_(state[name])

    def _split_buffer(self, buffer: Tensor) -> Sequence[Tensor]:
        parts = buffer.split([parameter.numel() for parameter in self.parameters])
        return [part.view_as(value) for part, value in zip(parts, self.parameters, strict=True)]


def _group_parameters(
    model: Transformer, use_muon: bool
) -> dict[str | torch.Size, dict[str, Tensor]]:
    groups: dict[str | torch.Size, dict[str, Tensor]] = defaultdict(dict)
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            groups[UNDECAYED][name] = parameter
        else:
            is_muon = use_muon and "embedding" not in name
            groups[parameter.shape if is_muon else DECAYED][name] = parameter
    return groups
