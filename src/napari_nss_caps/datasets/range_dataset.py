"""A folder of range scenes."""

import warnings
from collections.abc import Sequence
from typing import overload

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.datasets.inputs import folder_pairs, name_pairs
from napari_nss_caps.datasets.reading import absolute, some_of
from napari_nss_caps.datasets.scene import Scene


class RangeDataset(Sequence[Scene]):
    """A lazy sequence of the scenes in a folder and its subfolders. Each view is one scene.

    Attributes:
        root: The folder.
        names: The scenes' names, which are unique.
        sources: The scenes before reading, each with its `name` and `files`.
        unpaired: One message for each file that lacks its partner. A warning names them too.

    Raises:
        InputError: If `root` holds no scene.
    """

    def __init__(self, root: PathLike) -> None:
        self.root = absolute(root)
        pairs = folder_pairs(self.root)
        self.sources = tuple(name_pairs([pair for pair in pairs if pair.image and pair.range]))
        self.names = tuple(source.name for source in self.sources)
        # Stereo benchmarks often publish the disparity of the left view alone.
        lone = [
            pair
            for pair in pairs
            if not (pair.image and (pair.range or (pair.layout, pair.key) == ("middlebury", "1")))
        ]
        self.unpaired = tuple(str(pair.missing_partner()) for pair in lone)
        if not self.sources:
            example = self.unpaired[0] if lone else "Choose a folder with NAME.jpg, NAME_depth.png."
            raise InputError(f"{self.root}: it holds no photograph with a range map. {example}")
        if lone:
            names = [str(pair.path.relative_to(self.root)) for pair in lone]
            warnings.warn(
                f"{self.root}: {len(lone)} files lack their photograph or range map and are left "
                f"out: {some_of(names)}.",
                stacklevel=2,
            )

    def __len__(self) -> int:
        return len(self.sources)

    @overload
    def __getitem__(self, index: int) -> Scene: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scene]: ...
    def __getitem__(self, index: int | slice) -> Scene | list[Scene]:
        if isinstance(index, slice):
            return [source.read_scene() for source in self.sources[index]]
        return self.sources[index].read_scene()

    def __repr__(self) -> str:
        return f"RangeDataset({str(self.root)!r}, {len(self)} scenes)"
