"""A user's own models as ONNX files: LaMa for inpainting, and ISNet or its like for saliency."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from layoutloop.errors import UserError
from layoutloop.vision.inpainting import Mask, Pixels

# For a file that takes any size.
_LAMA_SIDE, _ISNET_SIDE = 512, 1024


@cache
def _session(path: Path, channels: tuple[int, ...]) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common class
        raise UserError(f"cannot load {path} as an ONNX model ({error}); download it again") from error
    shapes = [entry.shape for entry in session.get_inputs()]
    if sorted(str(shape[1]) if len(shape) == 4 else "" for shape in shapes) != sorted(map(str, channels)):
        wanted = " and ".join(f"[1, {count}, height, width]" for count in channels)
        raise UserError(f"{path} takes inputs of {shapes}, not {wanted}; name another model in params.yaml: canvases")
    return session


def _run(path: Path, side: int, *planes: NDArray[np.floating]) -> NDArray[np.float32]:
    """Planes and the first output are rows by columns by channels, at the first plane's size."""
    by_channels = {plane.shape[2]: plane for plane in planes}
    session, inputs = _session(path, tuple(by_channels)), {}
    for entry in session.get_inputs():
        height, width = (length if isinstance(length, int) else side for length in entry.shape[2:])
        resized = cv2.resize(by_channels[entry.shape[1]], (width, height)).reshape(height, width, -1).astype(np.float32)
        # A mask stays binary, and covers all that it touched.
        inputs[entry.name] = (np.ceil(resized) if entry.shape[1] == 1 else resized).transpose(2, 0, 1)[None]
    output = session.run(None, inputs)[0]
    output = output.reshape(-1, *output.shape[-2:]).transpose(1, 2, 0).astype(np.float32)
    return cv2.resize(output, planes[0].shape[1::-1]).reshape(*planes[0].shape[:2], -1).astype(np.float32)


def inpaint_lama(path: Path, picture: Pixels, mask: Mask) -> Pixels:
    hole = mask[..., None].astype(np.float32)
    filled = _run(path, _LAMA_SIDE, picture.astype(np.float32) / 255 * (1 - hole), hole)
    # Some exports answer in 0..1, and others in 0..255.
    levels = filled * (255 if filled.max() <= 2 else 1)
    return np.where(mask[..., None], levels.round().clip(0, 255).astype(np.uint8), picture)


def isnet_saliency(path: Path, picture: Pixels) -> NDArray[np.float32]:
    levels = _run(path, _ISNET_SIDE, picture.astype(np.float32) / 255 - 0.5)[..., 0]
    return (levels - levels.min()) / max(np.ptp(levels), 1e-6)
