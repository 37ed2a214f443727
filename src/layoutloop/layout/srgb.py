"""Brings a picture's colours to sRGB, as a colour-managed viewer shows them."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageChops, ImageCms, ImageFilter

# Process inks on coated paper, in sRGB: none, C, M, CM, Y, CY, MY and CMY.
_OVERPRINTS = (
    *((255, 255, 255), (0, 174, 239), (236, 0, 140), (46, 49, 146)),
    *((255, 242, 0), (0, 166, 81), (237, 28, 36), (54, 54, 57)),
)
_BLACK_INK = (35, 31, 32)
_PROBE_LEVELS = np.arange(0, 256, 51, dtype=np.uint8)


def in_srgb(image: Image.Image) -> Image.Image:
    """A profile that is broken, or is for another colour space, counts as none, as it does in a browser."""
    profile = image.info.get("icc_profile")
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    transform = _transform(profile, mode) if isinstance(profile, bytes) and image.mode != "LAB" else None
    if transform is not None:
        source = image.convert("RGBA") if image.has_transparency_data else image
        converted = transform.apply(source.convert(mode))
        if image.has_transparency_data:
            converted.putalpha(source.getchannel("A"))
        image = converted
    elif mode == "CMYK":
        image = _as_printed(image)
    image.info.pop("icc_profile", None)
    return image


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if the profile cannot be used, or is one of the many that describe sRGB itself."""
    intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", intent, flags
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        probe = np.stack(np.meshgrid(*3 * [_PROBE_LEVELS]), axis=-1).reshape(1, -1, 3)
        if np.abs(np.asarray(transform.apply(Image.fromarray(probe)), dtype=int) - probe).max() <= 1:
            return None
    return transform


def _as_printed(image: Image.Image) -> Image.Image:
    """Neugebauer's mixing of the inks. Pillow's own conversion takes them for ideal ones, which are neon."""
    *inks, black = image.split()
    mixed = Image.merge("RGB", inks).filter(ImageFilter.Color3DLUT(2, (np.array(_OVERPRINTS) / 255).ravel().tolist()))
    shade = Image.new("RGB", image.size, "white")
    shade.paste(_BLACK_INK, mask=black)
    return ImageChops.multiply(mixed, shade)
