"""A pretend CUDA device: the CPU's arithmetic, under CUDA's rules on mixing devices.

A tensor is "on the GPU" when its storage is marked, so views share their base's device as they do in torch.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
# These take tensors of both devices.
_MIXING = {
    *("copy_", "view_as", "expand_as", "reshape_as"),
    *("_has_compatible_shallow_copy_type", "__set__", "backward", "grad"),
}
# These take a CPU tensor that has no axes.
_TAKE_SCALARS = {
    *("add", "sub", "mul", "div", "add_", "sub_", "mul_", "div_", "_foreach_mul_", "__rsub__", "__rdiv__"),
    *("minimum", "maximum", "where", "lt", "gt", "le", "ge", "eq", "ne", "__eq__"),
}


def _on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _tensors(nested):
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]


def _marked(nested):
    for tensor in _tensors(nested):
        tensor.untyped_storage().on_gpu = True
    return nested


def _attribute(getter, tensor):
    name, value = getter.__self__.__name__, getter(tensor)
    if not _on_gpu(tensor):
        return value
    if name == "grad":
        return _marked(value)
    return {"device": CUDA, "is_cuda": True, "is_cpu": False}.get(name, value)


def _moved(name, tensor, *arguments, copy=False, **keywords):
    """What `to`, `cpu` or `cuda` gives."""
    to_gpu, dtype = name == "cuda", None
    if name == "to":
        device, dtype, *_ = torch._C._nn._parse_to(*arguments, **keywords)
        if like := _tensors(arguments):
            to_gpu = _on_gpu(like[0])
        else:
            to_gpu = device.type == "cuda" if device else _on_gpu(tensor)
    moved = tensor.to(dtype or tensor.dtype, copy=copy or to_gpu != _on_gpu(tensor))
    return _marked(moved) if to_gpu else moved


def _check_indexing(tensor, index, value=None):
    if not _on_gpu(tensor) and any(_on_gpu(part) and part.dim() for part in _tensors(index)):
        raise RuntimeError("indices should be on the CPU or on the same device as the indexed tensor")
    if _tensors(index) and isinstance(value, Tensor) and value.dim() and _on_gpu(value) != _on_gpu(tensor):
        raise RuntimeError("index_put: expected all tensors to be on the same device")


class _Rules(TorchFunctionMode):
    gpu_calls = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), getattr(function, "__name__", "")
        if name == "__get__":
            return _attribute(function, *arguments)
        if name in ("to", "cpu", "cuda"):
            return _moved(name, *arguments, **keywords)
        if name == "_parse_to":
            return function(*arguments, **keywords)

        given = _tensors((arguments, keywords))
        from_gpu = to_gpu = any(map(_on_gpu, given))
        if from_gpu:
            self.gpu_calls += 1
            if name in ("numpy", "__array__"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if keywords.get("device") is not None:
            to_gpu, keywords["device"] = torch.device(keywords["device"]).type == "cuda", "cpu"
        elif name in ("__getitem__", "__setitem__"):
            _check_indexing(*arguments)
            to_gpu = _on_gpu(arguments[0])
        elif from_gpu and name not in _MIXING:
            for tensor in given:
                if not _on_gpu(tensor) and (tensor.dim() or name not in _TAKE_SCALARS):
                    raise RuntimeError(f"{name}: expected all tensors to be on the same device")
        if to_gpu and keywords.get("generator") is not None:
            raise RuntimeError("expected a CUDA generator, but found one on the CPU")

        result = function(*arguments, **keywords)
        if name == "as_tensor" and to_gpu != from_gpu:
            result = result.clone()
        return _marked(result) if to_gpu and name not in ("copy_", "__set__") else result


@contextmanager
def cuda_rules():
    """Let `CUDA` be used as a device. Yields an object that counts the `gpu_calls`."""
    start_autocast = torch.autocast.__init__

    def on_the_cpu(self, device_type, *arguments, **keywords):
        start_autocast(self, "cpu", *arguments, **keywords)

    with (
        mock.patch.object(torch.autocast, "__init__", on_the_cpu),
        mock.patch("torch.cuda.is_bf16_supported", return_value=True),
        _Rules() as rules,
    ):
        yield rules
