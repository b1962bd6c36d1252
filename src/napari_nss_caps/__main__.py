"""`python -m napari_nss_caps`, which is what torchrun starts."""

from napari_nss_caps.cli.main import main

main()
