"""The `nss` model: the Bayesian depth estimator of Su, Cormack and Bovik."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import torch
from torch.nn import functional as F

from napari_nss_caps.depth.patch_features import (
    PATCH,
    PATTERN,
    STRIDE,
    SUMMARY,
    describe_patches,
    patch_inputs,
)

_SMOOTHING = 1.5
"""The width, in patches, of the Gaussian that evens out the noise in their means."""


@dataclass(frozen=True, eq=False, repr=False)
class BayesianDepthModel:
    """Plain arrays: a prior of depth patterns, their likelihoods, and the regressors."""

    ARCHITECTURE: ClassVar[str] = "nss"

    centre: torch.Tensor
    """With `spread`, standardizes a patch's inputs. A model without the sine takes fewer."""
    spread: torch.Tensor
    patterns: torch.Tensor
    """(patterns, PATTERN^2), of log range with the patch's mean and spread taken out."""
    log_weights: torch.Tensor
    """(patterns, components): each pattern's prior times its mixture's weights."""
    means: torch.Tensor
    """(patterns, components, SUMMARY), like `variances`."""
    variances: torch.Tensor
    hidden_weights: torch.Tensor
    hidden_biases: torch.Tensor
    output_weights: torch.Tensor
    """(hidden, 3), to a patch's mean, its spread and the log of its expected error."""
    output_biases: torch.Tensor

    @classmethod
    def from_stored(cls, _config: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Self:
        """The inverse of `stored`."""
        return cls(**tensors)

    def stored(self) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
        """The configuration and the tensors of the model's file."""
        return {}, {field.name: getattr(self, field.name) for field in fields(self)}

    def to(self, device: torch.device) -> Self:
        """A copy on `device`."""
        return replace(self, **{name: value.to(device) for name, value in self.stored()[1].items()})

    def predict(self, pictures: Sequence[tuple[torch.Tensor, float]]) -> list[torch.Tensor]:
        """Log depth and its expected error, (2, h, w) at a working size, for each checked image."""
        described = (describe_patches(*picture, self.centre.device) for picture in pictures)
        return [self.decode(patch_inputs(statistics)) for statistics in described]

    def decode(self, inputs: torch.Tensor) -> torch.Tensor:
        """One picture's maps, from what `patch_inputs` gives."""
        x = standardized(inputs[..., : len(self.centre)], self.centre, self.spread)
        hidden = (x @ self.hidden_weights + self.hidden_biases).relu()
        mean, spread, log_error = (hidden @ self.output_weights + self.output_biases).unbind(2)
        relief = self.posterior(x) @ self.patterns * spread.clamp_min(0)[..., None]
        log_depth = _smoothed(mean)[..., None] + relief
        return blend(
            torch.stack([log_depth, _smoothed(log_error).exp()[..., None].expand_as(relief)])
        )

    def posterior(self, x: torch.Tensor) -> torch.Tensor:
        """The probability of each pattern, given standardized inputs."""
        distance = (x[..., None, None, :SUMMARY] - self.means).square() / self.variances
        log_joint = self.log_weights - (distance + self.variances.log()).sum(-1) / 2
        return log_joint.logsumexp(-1).softmax(-1)


def standardized(inputs: torch.Tensor, centre: torch.Tensor, spread: torch.Tensor) -> torch.Tensor:
    """Standard scores, clipped so that a blank or synthetic patch cannot give a wild depth."""
    return (inputs - centre).div_(spread).clamp_(-4, 4)


def blend(patches: torch.Tensor) -> torch.Tensor:
    """Lay overlapping patches (K, rows, columns, PATTERN^2) out as maps (K, h, w).

    Triangular weights fade each patch into the next, so that a slope has no steps.
    """
    step = PATTERN * STRIDE // PATCH
    size = tuple((count - 1) * step + PATTERN for count in patches.shape[1:3])
    side = PATTERN / 2 - (torch.arange(PATTERN, device=patches.device) - (PATTERN - 1) / 2).abs()
    weighted = torch.cat([patches, torch.ones_like(patches[:1])]) * side.outer(side).flatten()
    sums = F.fold(weighted.flatten(1, 2).transpose(1, 2), size, PATTERN, stride=step)[:, 0]
    return sums[:-1] / sums[-1]


def _smoothed(values: torch.Tensor) -> torch.Tensor:
    def gaussian(size: int) -> torch.Tensor:
        index = torch.arange(size, device=values.device)
        return (-((index - index[:, None]) / _SMOOTHING).square() / 2).softmax(1)

    return gaussian(values.shape[0]) @ values @ gaussian(values.shape[1]).T
