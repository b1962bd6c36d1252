"""sRGB to CIELAB."""

import torch

XYZ_FROM_RGB = (
    (0.412453, 0.357580, 0.180423),
    (0.212671, 0.715160, 0.072169),
    (0.019334, 0.119193, 0.950227),
)
D65_WHITE = (0.95047, 1.0, 1.08883)


def srgb_to_lab(image: torch.Tensor, *, lightness_only: bool = False) -> torch.Tensor:
    """Convert sRGB on 0..1 to CIELAB (D65, L* on 0..100), differentiably.

    Args:
        image: Shape (3, H, W), or (1, H, W) if grey.
        lightness_only: Leave out a* and b*.

    Returns:
        L*, a* and b* as (3, H, W), or L* as (1, H, W) if the image is grey or only that is wanted.
    """
    if len(image) == 1:
        mix = image.new_ones(1, 1)
    else:
        mix = image.new_tensor(XYZ_FROM_RGB) / image.new_tensor(D65_WHITE)[:, None]
        mix = mix[1:2] if lightness_only else mix
    linear = torch.where(
        image > 0.04045, ((image.clamp(min=0.04) + 0.055) / 1.055) ** 2.4, image / 12.92
    )
    # Not a matrix product: CUDA may run that at a precision far below float32's.
    xyz = mix[:, 0, None, None] * linear[0]
    for channel in range(1, len(linear)):
        xyz = torch.addcmul(xyz, mix[:, channel, None, None], linear[channel])
    root = torch.where(xyz > 0.008856, xyz.clamp(min=0.008) ** (1 / 3), 7.787 * xyz + 16 / 116)
    if len(root) == 1:
        return 116 * root - 16
    x, y, z = root
    return torch.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
