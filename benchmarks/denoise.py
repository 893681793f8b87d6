"""The recipe of examples/denoise.cpp in PyTorch and fastai, to compare results: denoise.py DATA_DIR SEED."""

import gzip
import sys
from pathlib import Path

import fastai.callback.schedule  # noqa: F401 (gives Learner its fit_one_cycle)
import torch
from fastai.data.core import DataLoaders
from fastai.data.load import DataLoader
from fastai.learner import Learner
from torch import nn


def block(inputs: int, channels: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, channels, 3, padding=1, bias=False), nn.BatchNorm2d(channels), nn.ReLU())


class Level(nn.Sequential):  # type: ignore[misc]
    def __init__(self, inner_channels: int, channels: int, *inner: nn.Module) -> None:
        super().__init__(nn.MaxPool2d(2), *inner, nn.ConvTranspose2d(inner_channels, channels, 2, stride=2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([x, super().forward(x)], 1)


def read_images(path: Path) -> torch.Tensor:
    return (
        torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())[16:]), dtype=torch.uint8).view(-1, 1, 28, 28)
        / 255
    )


def main() -> None:
    torch.manual_seed(int(sys.argv[2]))
    clean = [read_images(Path(sys.argv[1]) / f"{name}-images-idx3-ubyte.gz") for name in ("train", "t10k")]
    noisy = [images + torch.empty_like(images).uniform_(-0.433, 0.433) for images in clean]
    mean, deviation = noisy[0].mean(), noisy[0].std()
    train, valid = (list(zip((x - mean) / deviation, y, strict=True)) for x, y in zip(noisy, clean, strict=True))
    data = DataLoaders(DataLoader(train, 64, shuffle=True, drop_last=True), DataLoader(valid, 64), device="cpu")
    inner = Level(16, 8, block(8, 16), Level(32, 16, block(16, 32)), block(32, 16))
    model = nn.Sequential(block(1, 8), inner, block(16, 8), nn.Conv2d(8, 1, 1))
    learn = Learner(data, model, loss_func=nn.MSELoss())
    with learn.no_bar():
        learn.fit_one_cycle(2, 0.01)


if __name__ == "__main__":
    main()
