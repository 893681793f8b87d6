"""Writes the inputs that a fuzz target starts from: make_seeds.py TARGET FOLDER."""

import gzip
import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).parent.parent


def idx_file(code: int, letter: str, sizes: list[int], values: list[int]) -> bytes:
    return struct.pack(f">HBB{len(sizes)}I{len(values)}{letter}", 0, code, len(sizes), *sizes, *values)


def idx() -> Iterator[bytes]:
    for code, letter in {0x08: "B", 0x09: "b", 0x0B: "h", 0x0C: "i", 0x0D: "f", 0x0E: "d"}.items():
        images = idx_file(code, letter, [2, 2, 3], list(range(12)))
        labels = idx_file(code, letter, [2], [1, 0])
        yield from (images, gzip.compress(images), images + b"LABELS" + labels)
    yield gzip.compress(idx_file(0x08, "B", [70_000], [7] * 70_000))  # more than is read at once


def cifar() -> Iterator[bytes]:
    for labels in ([0], [9, 3], [1, 2, 10]):
        yield b"".join(bytes([label]) + bytes(range(256)) * 12 for label in labels)


def label_table() -> Iterator[bytes]:
    yield b"image_name,tags\na,cat dog\nb.png,dog\nsub/e,\n"
    yield b'\xef\xbb\xbfA title\r\n\r\nFile;Label;is_valid\r\n"a.png";"big ""cat""";0\r\nc;dog;false\r\nd;dog;TRUE\r\n'
    yield 'Photo\tKind\tNotes\n./é\tcat\u00a0\t"two\nlines"\nsub\\e.png\tdog\t\t\ntwin\tdog\n'.encode()
    yield b"id,name,class,category\ra,b,c,d"


def safetensors() -> Iterator[bytes]:
    oldest = (TESTS / "io/format_1.safetensors").read_bytes()
    yield oldest
    end = 8 + int.from_bytes(oldest[:8], "little")
    header = json.loads(oldest[8:end])
    header["__metadata__"] |= {
        "kiln.preprocessing": json.dumps({"fit": "pad", "filter": "bilinear", "kept": 0.875}),
        "kiln.classes": json.dumps({"labels": "multi", "names": ["a", "é", "c"]}),
    }
    for metadata in (header["__metadata__"], None):
        text = json.dumps(header | {"__metadata__": metadata}).encode()
        yield struct.pack("<Q", len(text)) + text + oldest[end:]
    yield from checkpoint()


def checkpoint() -> Iterator[bytes]:
    yield (TESTS / "train/checkpoint_format_1.safetensors").read_bytes()


def onnx() -> Iterator[bytes]:
    for path in sorted(TESTS.glob("pytorch/fixtures/onnx/*.onnx")):
        yield path.read_bytes()


if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(globals()[target]()):
        (folder / f"seed-{number}").write_bytes(seed)
