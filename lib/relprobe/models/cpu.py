"""Quicker work on a CPU: kept memory, oneDNN's float32 products, and 8-bit copies."""

import copy
import ctypes
import os
import platform
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn

from relprobe.models.networks import Network

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
FEW_ROWS = 16
"""Below this, converting to oneDNN's layout costs more than it saves."""


@cache
def tune_memory() -> None:
    """Let oneDNN keep 64 kernels, and glibc up to 512 MB of freed memory.

    oneDNN compiles a kernel for each size of batch, and its usual 1,024 take a gigabyte. By default
    glibc hands activations back to the system after every layer, and faulting them in again takes
    up to a fifth of the time on a CPU.
    """
    for variable in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":  # the latter: torch's
        os.environ.setdefault(variable, "64")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 512 * 2**20)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 * 2**20)


class OneDnnLinear(nn.Linear):
    """A linear layer whose float32 product, and its input's gradient, go through oneDNN.

    Training takes torch's own path.
    """

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        if (
            self.weight.requires_grad
            or len(rows) < FEW_ROWS
            or not (x.is_cpu and x.dtype == self.weight.dtype == torch.float32)
            or torch.is_autocast_enabled("cpu")
        ):
            return super().forward(x)
        return super().forward(rows.to_mkldnn()).to_dense().view(*x.shape[:-1], -1)


def _cpu_features() -> dict[str, Any]:
    return getattr(torch.cpu, "get_capabilities", dict)()  # an older torch does not tell


def onednn_is_quicker() -> bool:
    """torch's default, MKL, uses AVX-512 on Intel's CPUs only, and so runs AMD's at half speed."""
    features = _cpu_features()
    amd = "AMD" in features.get("cpu_name", "") and features.get("avx512_f", False)
    return amd and torch.backends.mkldnn.is_available()


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = _cpu_features()
    return bool(features.get("amx_bf16") or features.get("avx512_bf16"))


def use_onednn(model: nn.Module) -> None:
    """Turn the model's linear layers into `OneDnnLinear`, in place."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = OneDnnLinear


class _Product:
    """`x @ weight.T` in 8 bits.

    Each input row has its own scale. torch's dynamic quantisation has one for the whole batch,
    which would make a sentence's answer depend on its neighbours.
    """

    def __init__(self, weight: Tensor) -> None:
        # Weights take 7 bits: without VNNI, sums of two full 8-bit products saturate.
        self.scale = weight.abs().amax(1).clamp_min(1e-12) / 63
        rounded = (weight / self.scale[:, None]).round().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(nn.functional.pad(rounded, (0, 8)), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.total = rounded.sum(1) * self.scale

    def __call__(self, x: Tensor) -> Tensor:
        # Each row becomes its bytes, then its step and its least value as two floats.
        rounded = torch.ops.quantized.embedding_bag_byte_prepack(x.flatten(0, -2).contiguous())
        step, low = rounded[:, -8:].contiguous().view(torch.float32).split(1, 1)
        y = torch.ops.onednn.qlinear_pointwise(
            *(rounded, 1.0, 0, self.packed, self.scale, self.zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return y.mul_(step).addcmul_(low, self.total).view(*x.shape[:-1], -1).detach()


class Int8Linear(nn.Module):
    """A linear layer in 8 bits, as is the gradient of its input."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.detach()
        self.bias = torch.zeros(len(self.weight)) if linear.bias is None else linear.bias.detach()
        self.product = _Product(self.weight)

    @cached_property
    def transposed(self) -> _Product:
        return _Product(self.weight.T)

    def forward(self, x: Tensor) -> Tensor:
        return _Differentiable.apply(x, self)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.product(x).add_(layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed(gradient), None


def int8_is_quicker(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")


def int8_copy(network: Network) -> Network:
    """The network with its encoder's linear layers in 8 bits. Other weights are shared."""
    shared = {id(weight): weight for weight in network.parameters()}
    quick = copy.deepcopy(network, shared)
    for module in list(quick.encoder.base_model.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
    return quick
