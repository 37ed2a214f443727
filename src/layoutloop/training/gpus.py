"""Whether torch can use a GPU. `torch.cuda.is_available` is true even for one that its build has no kernels for."""

import torch

CURE = "update the NVIDIA driver, or install a build of torch that suits the driver and the GPU"


def first_sentence(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0]


def fault_of_gpu(number: int) -> str | None:
    """Why torch cannot compute on it."""
    try:
        torch.cuda.init()  # which says why it cannot, whereas `is_available` only warns
        torch.ones(1, device=f"cuda:{number}").add(1).item()
    except (AssertionError, RuntimeError) as error:
        return first_sentence(error)
    return None


def fault_in_compiling(device: str) -> str | None:
    """Why `torch.compile` fails there. It needs a C compiler and Python's headers, which torch does not bring."""
    try:
        torch.compile(lambda x: 2 * x + 1, mode="reduce-overhead")(torch.ones(8, device=device))
    except RuntimeError as error:
        return first_sentence(getattr(error, "inner_exception", error))
    return None
