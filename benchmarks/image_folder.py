"""What fastai makes of MNIST as 70,000 PNG files, to compare with examples/digit_files.cpp and finetune.cpp.

image_folder.py write IDX_DIR DIR    writes DIR/training/CLASS/N.png and DIR/testing/CLASS/N.png
image_folder.py read DIR             times one epoch of fastai's loader, with several numbers of workers
image_folder.py finetune DIR         fine-tunes timm's ResNet-18 for one epoch
"""

import gzip
import sys
import time
from pathlib import Path

import timm
from fastai.vision.all import ImageDataLoaders, Learner, Normalize, accuracy, imagenet_stats, params
from PIL import Image


def write(source: Path, folder: Path) -> None:
    for name, part in (("train", "training"), ("t10k", "testing")):
        pixels = gzip.decompress((source / f"{name}-images-idx3-ubyte.gz").read_bytes())[16:]
        for i, label in enumerate(gzip.decompress((source / f"{name}-labels-idx1-ubyte.gz").read_bytes())[8:]):
            (folder / part / str(label)).mkdir(parents=True, exist_ok=True)
            Image.frombytes("L", (28, 28), pixels[784 * i : 784 * (i + 1)]).save(
                folder / part / str(label) / f"{i}.png"
            )


def read(folder: Path) -> None:
    for workers in (0, 2):
        data = ImageDataLoaders.from_folder(folder, "training", "testing", bs=512, num_workers=workers)
        start = time.perf_counter()
        images = sum(len(labels) for loader in data.loaders for _, labels in loader)
        print(f"{workers} workers: {images} images in {time.perf_counter() - start:.1f} s")


def finetune(folder: Path) -> None:
    data = ImageDataLoaders.from_folder(folder, "training", "testing", batch_tfms=Normalize.from_stats(*imagenet_stats))
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=10)
    groups = [[model.conv1, model.bn1, model.layer1, model.layer2], [model.layer3, model.layer4], [model.fc]]
    parameters = [[each for layer in group for each in params(layer)] for group in groups]
    learn = Learner(data, model, splitter=lambda _: parameters, metrics=accuracy)
    with learn.no_bar():
        learn.fine_tune(1)


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[2:]]
    if sys.argv[1] == "write":
        write(*paths)
    else:
        {"read": read, "finetune": finetune}[sys.argv[1]](*paths)
