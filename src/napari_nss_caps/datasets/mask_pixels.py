"""What a mask's pixels mean: class colours, palette indices, grey levels, or black and white."""

from pathlib import Path
from typing import Literal

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.run_lengths import run_lengths
from napari_nss_caps.datasets.class_lists import ClassList
from napari_nss_caps.datasets.mask_texture import (
    FEW_VALUES,
    is_quantized_photograph,
    is_soft_black_and_white,
    is_textured,
)
from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.datasets.raster import Raster

Coding = Literal["colours", "own palette", "numbers", "black and white"]

_DARK = 64
"""Greys below this are too alike to have been chosen as colours: they are class numbers."""


class PhotographError(InputError):
    """A file that was offered as a mask is a photograph."""


def decode_mask(raster: Raster, path: Path, classes: ClassList | None) -> tuple[np.ndarray, Coding]:
    """Give the label of each pixel, and how the file had coded it."""
    listed = _table(np.array(classes.colours, np.uint8)) if classes and classes.colours else {}
    if raster.palette is not None:
        return _decode_palette(raster.pixels, raster.palette, path, listed)
    pixels = raster.pixels
    if raster.header.colour == "cmyk":
        raise _photograph(path)
    if raster.alpha is not None and np.ptp(raster.alpha) and not np.ptp(pixels, axis=(0, 1)).any():
        pixels = raster.alpha  # One colour, painted on a transparent layer.
    if pixels.ndim == 3:
        return _decode_colours(raster, path, listed or _VOC_LABELS)
    return _decode_greys(pixels, path, lossy=raster.header.format == "JPEG")


def as_labels(numbers: np.ndarray, path: Path | str) -> np.ndarray:
    """Check that `numbers` are labels, of which -1 is void, and give them as bytes."""
    if numbers.dtype in (np.uint8, bool):
        return numbers.astype(np.uint8, copy=False)
    wrong = (numbers < -1) | (numbers > VOID)
    if numbers.dtype.kind == "f":
        wrong |= numbers != np.round(numbers)
    if wrong.any():
        raise InputError(
            f"{path}: the value {numbers[wrong][0]:g} is not a label. Use whole numbers from 0 to "
            f"{VOID - 1}, and {VOID} or -1 for void."
        )
    return numbers.astype(np.int16).astype(np.uint8)


def seems_in_voc_colours(image: np.ndarray) -> bool:
    """Tell from a sample of its pixels whether a picture might be a mask in VOC's colours."""
    if image.ndim != 3 or image.dtype != np.uint8:
        return False
    rows = image[::16, ::16]
    return all(_VOC_LABELS.keys() >= set(_pack(row).tolist()) for row in rows)


def used_labels(labels: np.ndarray) -> np.ndarray:
    """Give the sorted values that occur in an array of bytes."""
    return np.flatnonzero(np.bincount(run_lengths(labels)[0]))


def highest_class(labels: np.ndarray) -> int:
    """Give the highest label that is not void."""
    return max((int(label) for label in used_labels(labels) if label != VOID), default=0)


def _decode_palette(
    indices: np.ndarray, palette: np.ndarray, path: Path, listed: dict[int, int]
) -> tuple[np.ndarray, Coding]:
    if np.array_equal(palette, VOC_PALETTE):
        return as_labels(indices, path), "colours"
    used, colours = used_labels(indices), _pack(palette)
    if used[-1] < len(palette) and len(set(colours[used])) == len(used):
        table, grey, levels = _VOC_LABELS, np.ptp(palette, axis=1) == 0, palette[used, 0]
        # Unused colours count too, or a user's palette would be VOC's in only some of its masks.
        known = np.isin(colours, list(table))
        by_colour = known[used].all() and (known | grey).all()
        if np.isin(colours[used], list(listed)).all():
            table, by_colour = listed, True
        elif grey.all() and ((levels == used) | (levels < _DARK) | (levels == 255)).all():
            return _decode_greys(palette[:, 0][indices], path, lossy=False)
        if by_colour:
            labels = np.array([table.get(colour, 0) for colour in colours.tolist()], np.uint8)
            return labels[indices], "colours"
    if is_quantized_photograph(indices, palette, len(used)):
        raise _photograph(path)
    return as_labels(indices, path), "own palette"


def _decode_colours(raster: Raster, path: Path, table: dict[int, int]) -> tuple[np.ndarray, Coding]:
    pixels = (raster.pixels >> 8).astype(np.uint8) if raster.pixels.dtype == "u2" else raster.pixels
    if pixels.dtype != np.uint8:
        raise _photograph(path)
    packed = _pack(pixels)
    if raster.alpha is not None:
        clear = raster.alpha == 0
        packed[clear] *= np.isin(packed[clear], list(table))
    colours, lengths = run_lengths(packed)
    known = np.isin(colours, list(table))
    lossy = raster.header.format == "JPEG"
    if known.all() and not lossy:
        keys, labels = np.array(sorted(table.items()), np.uint32).T
        run_labels = labels.astype(np.uint8)[np.searchsorted(keys, colours)]
        return np.repeat(run_labels, lengths).reshape(packed.shape), "colours"
    if (colours == (colours & 255) * 0x010101).all():
        return _decode_greys(packed.astype(np.uint8), path, lossy=lossy)
    some_colours = np.unique(colours[:: len(colours) // 10_000 + 1])
    if lossy or (len(some_colours) > FEW_VALUES and is_textured(packed)):
        raise _photograph(path)
    row, column = np.unravel_index(lengths[: known.argmin()].sum(), packed.shape)
    raise InputError(
        f"{path}: the colour {tuple(pixels[row, column].tolist())} at row {row}, column {column} "
        "belongs to no class. Name it in a labelmap.txt beside the mask, or save the mask "
        "without smoothing."
    )


def _decode_greys(greys: np.ndarray, path: Path, *, lossy: bool) -> tuple[np.ndarray, Coding]:
    values = np.unique(run_lengths(greys)[0])
    if set(values.tolist()) <= {0, 255} or set(values.tolist()) <= {0, 65535}:
        return (greys > 0).astype(np.uint8), "black and white"
    if lossy or len(values) > FEW_VALUES:
        if greys.dtype == np.uint8 and is_soft_black_and_white(greys):
            return (greys > 127).astype(np.uint8), "black and white"
        if lossy or is_textured(greys):
            raise _photograph(path)
    return as_labels(greys, path), "numbers"


def _photograph(path: Path) -> PhotographError:
    return PhotographError(
        f"{path}: it looks like a photograph, not a mask. Choose the mask, a PNG with one flat "
        "colour for each class (JPEG does not keep them flat)."
    )


def _pack(colours: np.ndarray) -> np.ndarray:
    packed = colours[..., 0].astype(np.uint32)
    for channel in (1, 2):
        packed <<= 8
        packed |= colours[..., channel]
    return packed


def _table(palette: np.ndarray) -> dict[int, int]:
    """Give the label of each packed colour. Void keeps its colour unless a class has taken it."""
    void = {_pack(VOC_PALETTE)[VOID].item(): VOID}
    return void | {colour: label for label, colour in enumerate(_pack(palette).tolist())}


_VOC_LABELS = _table(VOC_PALETTE)
