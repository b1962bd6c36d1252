"""Bounding boxes in VOC's XML."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from defusedxml.ElementTree import iterparse

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import MAX_TEXT_BYTES, MAX_XML_DEPTH
from napari_nss_caps.datasets.orientation import turn_points_upright
from napari_nss_caps.datasets.reading import reading

_SIDES = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class Box:
    """One object's class and bounds, in pixels, as its file wrote them."""

    name: str
    xmin: float
    ymin: float
    xmax: float
    ymax: float
    difficult: bool = False


@dataclass(frozen=True)
class Annotation:
    """One XML file: its boxes, and the (height, width) that it gives for the image, if any."""

    boxes: tuple[Box, ...]
    shape: tuple[float, float] | None

    def corners(
        self, image_shape: tuple[int, ...] | None = None, orientation: int = 1
    ) -> np.ndarray:
        """Give each box's two outer corners, as (N, 2, 2) rows and columns of the upright image.

        Pixel centres lie on whole numbers. VOC counts pixels from 1, and includes both ends. A
        file with a decimal point or a 0 instead measures from the image's corner, as CVAT does.
        """
        sides = [(box.ymin, box.xmin, box.ymax, box.xmax) for box in self.boxes]
        corners = np.sort(np.array(sides, float).reshape(-1, 2, 2), axis=1) - 0.5
        if all(isinstance(side, int) and side > 0 for box in sides for side in box):
            corners[:, 0] -= 1
        if image_shape and self.shape == image_shape[1::-1] != image_shape[:2]:
            return np.sort(turn_points_upright(corners, image_shape, orientation), axis=1)
        return corners


def read_annotation(path: Path) -> Annotation:
    """Read a VOC XML file. A person's parts are not objects, and are left out."""
    root = _parse(path)
    boxes = tuple(
        _box(item, f"{path}: object {number}")
        for number, item in enumerate(root.findall("object"), start=1)
    )
    height, width = (_number(root.findtext(f"size/{side}", "")) for side in ("height", "width"))
    return Annotation(boxes, (height, width) if height and width else None)


def annotation_xml(name: str, shape: tuple[int, ...], boxes: Sequence[Box]) -> bytes:
    """Encode the boxes of the photograph `name`, which has `shape`."""

    def add(parent: Element, tag: str, **children: object) -> Element:
        element = SubElement(parent, tag)
        for child, value in children.items():
            SubElement(element, child).text = str(value)
        return element

    root = Element("annotation")
    SubElement(root, "filename").text = f"{name}.jpg"
    add(root, "size", width=shape[1], height=shape[0], depth=3)
    for box in boxes:
        item = add(root, "object", name=box.name, difficult=int(box.difficult))
        add(item, "bndbox", **{side: getattr(box, side) for side in _SIDES})
    indent(root)
    return tostring(root, encoding="utf-8")


def _parse(path: Path) -> Element:
    with reading(path, "plain XML", MAX_TEXT_BYTES):
        # Blank lines before the declaration are harmless, but an error to the parser.
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
        depth = 0
        for event, element in iterparse(io.BytesIO(content), ("start", "end")):
            if depth == 0 and element.tag != "annotation":
                raise InputError(
                    f"{path}: it holds <{element.tag}>, not <annotation>. Export PASCAL VOC XML."
                )
            depth += 1 if event == "start" else -1
            if depth > MAX_XML_DEPTH:
                raise InputError(
                    f"{path}: its tags nest past the limit of {MAX_XML_DEPTH}. Export it again."
                )
        return element


def _box(item: Element, place: str) -> Box:
    name = item.findtext("name", "").strip()
    if not name:
        raise InputError(f"{place} has no <name>. Give it a class.")
    sides = {}
    for side in _SIDES:
        text = item.findtext(f"bndbox/{side}", "").strip()
        number = _number(text)
        if number is None:
            raise InputError(
                f"{place} ({name}) has {text!r} for <{side}>. Write a number, like 8.5."
            )
        sides[side] = number
    return Box(name, **sides, difficult=item.findtext("difficult", "").strip() in ("1", "true"))


def _number(text: str) -> float | None:
    """Parse a finite number, as an `int` if it is written as one."""
    try:
        number = float(text)
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return int(number) if text.strip().isdecimal() else number
