"""Which capsules agreed on a pixel."""

import pandas as pd
import torch

from napari_nss_caps.capsnet.classifiers import CapsuleClassifier
from napari_nss_caps.capsnet.model import ModelLike, load_model
from napari_nss_caps.capsnet.probabilities import working_view
from napari_nss_caps.capsnet.routing import length, routing_rounds
from napari_nss_caps.capsnet.turning import Turn
from napari_nss_caps.core.arrays import ArrayInput, checked_image
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS


@falls_back_to_cpu
@torch.no_grad()
def capsule_agreement(
    image: ArrayInput,
    pixel: tuple[int, int],
    model: ModelLike = SEGMENTATION_MODELS[0],
    *,
    data_range: float | None = None,
    device: DeviceLike = None,
) -> pd.DataFrame:
    """Show the last routing step at the backbone position that holds `pixel`, (row, column).

    Returns:
        A row for each `capsule` that votes for the classes: its `activity` (its length), the
        `class_name` of the longest class capsule there, its `coupling` to that class (0 to 1), and
        the `agreement` of its vote with that class capsule (a cosine). Near an edge the decoder may
        give the pixel itself the class of a neighbouring position.
    """
    pixels, white = checked_image(image, data_range)
    if not all(0 <= at < size for at, size in zip(pixel, pixels.shape[:2], strict=True)):
        raise InputError(
            f"pixel: {tuple(pixel)} lies outside the image, {tuple(pixels.shape[:2])}."
        )
    network = load_model(model, resolve_device(device, image))
    classifier = network.head.classifier
    if not isinstance(classifier, CapsuleClassifier):
        raise InputError(f"model: {model} has no capsules. Choose a capsule model.")
    whole = working_view(pixels, white, network)
    turn = Turn(network.upright_eighths([whole])[0], whole.shape[2:])
    capsules = classifier.voters(network.head.coarse_features(network.features(turn.apply(whole))))
    grid = turn.undo(capsules.flatten(3).permute(0, 3, 1, 2), "nearest")[0].permute(1, 2, 0)
    row, column = (int((pixel[n] + 0.5) * grid.shape[n] / pixels.shape[n]) for n in range(2))
    voters, layer = grid[row, column].reshape(capsules.shape[3:]), classifier.classes
    weights = layer.gain * layer.weights
    *earlier, outputs = (v[0] for v in routing_rounds(voters[None], weights, layer.iterations))
    votes = torch.einsum("id,ijde->ije", voters, weights)
    coupling = (votes * sum(earlier)).sum(2).softmax(1)
    winner = int(length(outputs).argmax())
    return pd.DataFrame(
        {
            "capsule": range(len(voters)),
            "activity": length(voters)[:, 0].tolist(),
            "class_name": network.class_names[network.first_class + winner],
            "coupling": coupling[:, winner].tolist(),
            "agreement": torch.cosine_similarity(votes[:, winner], outputs[None, winner]).tolist(),
        }
    )
