"""What a segmentation network is trained to minimize."""

import torch
from torch.nn import functional as F

from napari_nss_caps.core.limits import VOID


def margin_loss(lengths: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """The margin loss of Sabour et al., for each labelled position.

    Args:
        lengths: Of the class capsules, (B, K, h, w).
        shares: The part of each position that each class covers. Void parts count for nothing.
    """
    labelled = shares.sum(1, keepdim=True)
    present = shares * (0.9 - lengths).relu().square()
    absent = 0.5 * (labelled - shares) * (lengths - 0.1).relu().square()
    return (present + absent).sum() / labelled.sum().clamp_min(1)


def class_shares(labels: torch.Tensor, classes: int, factor: int) -> torch.Tensor:
    """The part of each `factor` x `factor` cell of `labels` (B, H, W) that each class covers."""
    cells = F.pixel_unshuffle(labels[:, None].long().clamp_max(classes), factor)
    counts = torch.zeros(len(cells), classes + 1, *cells.shape[2:], device=labels.device)
    return counts.scatter_add_(1, cells, torch.ones_like(cells).float())[:, :classes] / factor**2


def pixel_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Cross-entropy for each labelled pixel, and zero where there is none."""
    rows = logits.permute(0, 2, 3, 1).flatten(0, 2)
    total = F.cross_entropy(rows, labels.flatten().long(), ignore_index=VOID, reduction="sum")
    return total / (labels != VOID).sum().clamp_min(1)
