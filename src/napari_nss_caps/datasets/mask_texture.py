"""Telling a mask from a photograph: a mask is made of flat regions."""

import numpy as np

from napari_nss_caps.core.run_lengths import run_lengths

FEW_VALUES = 32
"""Up to this many values, a picture may be a mask however finely they alternate."""
_FEW_SHADES = 8
_SPECKLES_PER_RUN = 0.08
"""Of the runs of equal pixels, VOC's masks have under 6% alone, and its photographs over 10%."""


def is_textured(values: np.ndarray, run_length: int = 4) -> bool:
    """Whether, outside its plain ground, a picture changes value within `run_length` pixels."""
    run_values, lengths = run_lengths(values)
    figure = run_values != run_values[lengths.argmax()]
    return lengths[figure].sum() < run_length * np.count_nonzero(figure)


def is_quantized_photograph(indices: np.ndarray, palette: np.ndarray, used: int) -> bool:
    """Whether the `used` colours of a palette are the shades of a photograph.

    Few colours turn a photograph's smooth parts into broad bands, but neighbouring bands are alike
    in colour, and their borders are speckled. A mask's colours were chosen to differ.
    """
    if used < _FEW_SHADES:
        return False
    colours = palette.take(run_lengths(indices)[0], axis=0, mode="clip").astype(np.int16)
    step = np.median(np.abs(np.diff(colours, axis=0)).max(axis=1))
    if used > FEW_VALUES and is_textured(indices, 16 if step < 32 else 4):
        return True
    return step < 64 and _speckles(indices) > _SPECKLES_PER_RUN * len(colours)


def is_soft_black_and_white(greys: np.ndarray) -> bool:
    """Whether only thin edges and JPEG's ringing lie between black and white."""
    extreme = (greys < 8) | (greys > 247)
    near = extreme[:-4, :-4] | extreme[4:, 4:] | extreme[:-4, 4:] | extreme[4:, :-4]
    between = np.count_nonzero((greys >= 64) & (greys < 192))
    return bool(np.count_nonzero(greys >= 192) > between and near.sum() > 0.99 * near.size)


def _speckles(values: np.ndarray) -> int:
    """Count the pixels that differ from all four neighbours."""
    inner = values[1:-1, 1:-1]
    alone = (inner != values[:-2, 1:-1]) & (inner != values[2:, 1:-1])
    alone &= (inner != values[1:-1, :-2]) & (inner != values[1:-1, 2:])
    return int(np.count_nonzero(alone))
