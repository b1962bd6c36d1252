"""Natural-scene statistics, depth and capsule segmentation for photographs.

The public names are listed in `__init__.pyi` and load on first use, so that importing the package
does not import torch.
"""

from importlib.metadata import version

import lazy_loader

__version__ = version("napari-nss-caps")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
