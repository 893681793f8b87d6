"""A small data set in MNIST's files."""

import gzip
import random
import struct


def write_set(folder, name, count):
    """Class k is a bright bar at row 2k + 4, over noise."""
    chance = random.Random(count)
    labels = bytes(i % 10 for i in range(count))
    pixels = bytes(255 if at // 28 == 2 * label + 4 else chance.randrange(64) for label in labels for at in range(784))
    (folder / f"{name}-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">4I", 0x803, count, 28, 28) + pixels)
    )
    (folder / f"{name}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, count) + labels)


def write_mnist(folder):
    """Where the README's program looks, when it runs in this folder."""
    (folder / "data/mnist").mkdir(parents=True)
    write_set(folder / "data/mnist", "train", 4096)
    write_set(folder / "data/mnist", "t10k", 100)
