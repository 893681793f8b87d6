"""The recipe of examples/multilabel.cpp in PyTorch and fastai, on the files it composed: multilabel.py DIR SEED."""

import csv
import sys
from pathlib import Path

import fastai.callback.schedule  # noqa: F401 (gives Learner its fit_one_cycle)
import torch
from fastai.data.core import DataLoaders
from fastai.data.load import DataLoader
from fastai.learner import Learner
from fastai.metrics import FBetaMulti
from torch import nn
from torchvision.io import decode_image


def block(inputs: int, channels: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, channels, 3, stride, 1, bias=False), nn.BatchNorm2d(channels), nn.ReLU())


def main() -> None:
    folder = Path(sys.argv[1])
    torch.manual_seed(int(sys.argv[2]))
    with (folder / "labels.csv").open() as table:
        rows = list(csv.DictReader(table))
    tags = sorted({tag for row in rows for tag in row["tags"].split()})
    x = torch.stack([decode_image(folder / f"{row['image_name']}.png", "RGB") for row in rows]) / 255
    y = torch.tensor([[float(tag in row["tags"].split()) for tag in tags] for row in rows])
    validates = torch.tensor([row["is_valid"] == "1" for row in rows])
    x = (x - x[~validates].mean()) / x[~validates].std()
    train, valid = (list(zip(x[part], y[part], strict=True)) for part in (~validates, validates))
    data = DataLoaders(DataLoader(train, 64, shuffle=True, drop_last=True), DataLoader(valid, 64), device="cpu")
    body = [block(3, 16, 2), block(16, 32, 2), block(32, 64, 1), block(64, 64, 2)]
    model = nn.Sequential(*body, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(64, len(tags)))
    f2 = FBetaMulti(2, thresh=0.2, average="samples")
    learn = Learner(data, model.to(memory_format=torch.channels_last), loss_func=nn.BCEWithLogitsLoss(), metrics=f2)
    with learn.no_bar():
        learn.fit_one_cycle(3, 0.01)


if __name__ == "__main__":
    main()
