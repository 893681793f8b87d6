"""Exports networks to ONNX with both of PyTorch's exporters, each with its images and PyTorch's outputs.

export_onnx.py small tests/pytorch/fixtures/onnx    the committed fixtures
export_onnx.py torchvision DIR                      five of torchvision's networks, too large to commit
"""

import sys
from pathlib import Path

import onnx
import torch
import torchvision
from torch import nn
from torch.nn import functional

TORCHVISION = ["resnet18", "resnet50", "mobilenet_v2", "squeezenet1_1", "vgg11_bn"]


class Picture(nn.Module):
    """Both kinds of residual, a repeat, a U-Net's skip, and most layers."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 2, padding="same"), nn.GELU(), nn.BatchNorm2d(4, eps=1e-3))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(4, 4, 3, padding=1, groups=4, bias=False), nn.BatchNorm2d(4), nn.ReLU6())
            for _ in range(2)
        )
        self.down = nn.Sequential(nn.ZeroPad2d(1), nn.Conv2d(4, 6, 3, stride=2, groups=2), nn.SiLU())
        self.shortcut = nn.Sequential(nn.AvgPool2d(3, 2, 1), nn.Conv2d(4, 6, 1))
        self.up = nn.Sequential(nn.ConvTranspose2d(6, 2, 3, 2, 1, output_padding=1), nn.Hardswish())
        self.pool = nn.Sequential(nn.MaxPool2d(3, 2, ceil_mode=True), nn.Hardsigmoid(), nn.AdaptiveAvgPool2d(2))
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(48, 5, bias=False), nn.LeakyReLU(0.2), nn.Linear(5, 5))

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = x + block(x)
        low = self.down(x) + self.shortcut(x)
        blended = functional.interpolate(low, scale_factor=2, mode="bilinear")
        x = self.pool(torch.cat([x, self.up(low), blended], 1))
        return self.head(x.view(x.size(0), -1))


class Sound(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv1d(2, 4, 5, padding=2, dilation=2), nn.GELU("tanh"))
        self.second = nn.Sequential(nn.ConvTranspose1d(4, 3, 2, 2), nn.Tanh(), nn.AvgPool1d(2), nn.Softmax(1))

    def forward(self, x):
        return self.second(-functional.max_pool1d(-self.first(x), 2)).mean(2)


def prepare(model, size):
    """Gives batchnorms statistics near the data's, so that deep networks keep their signal."""
    images = torch.randn(3, *size)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):  # an exporter drops those that are zero
            parameter.normal_(0, 0.3)
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
        norm.weight.data.uniform_(0.5, 1.2)
    model.train()(torch.randn(4, *size))
    for norm in norms:
        norm.momentum = 0.1
    return model.eval(), images


def export(folder, name, model, images, **legacy_options):
    """Traces two images and expects three, which only a dynamic batch allows."""
    images.numpy().tofile(folder / f"{name}_images.f32")
    model(images).numpy().tofile(folder / f"{name}_outputs.f32")
    sample = (images[:2],)
    batch = ({0: torch.export.Dim("batch")},)
    torch.onnx.export(model, sample, folder / f"{name}_dynamo.onnx", dynamo=True, dynamic_shapes=batch, verbose=False)
    axes = {"input_names": ["images"], "dynamic_axes": {"images": {0: "batch"}}}
    torch.onnx.export(model, sample, folder / f"{name}_legacy.onnx", dynamo=False, **axes, **legacy_options)


def drop_stack_traces(path):
    """They hold this machine's paths."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        del node.metadata_props[:]
    onnx.save(model, path)


def main(kind, folder):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "torchvision":
        for name in TORCHVISION:
            export(folder, name, *prepare(torchvision.models.get_model(name), (3, 224, 224)))
        return
    # Opset 13 has no Gelu or HardSwish, and spells them out.
    export(folder, "picture", *prepare(Picture(), (3, 8, 8)), opset_version=13, do_constant_folding=False)
    export(folder, "sound", *prepare(Sound(), (2, 16)), opset_version=17)
    for path in folder.glob("*_dynamo.onnx"):
        drop_stack_traces(path)
    (folder / "sound_dynamo.onnx.data").unlink()  # empty: its tensors are small enough to stay inside


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
