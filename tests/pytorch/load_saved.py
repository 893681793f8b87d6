"""Loads the files that the zoo test saved in DIR into PyTorch, strictly, and compares them with the originals."""

import sys
from pathlib import Path

import torch
from networks import NETWORKS
from safetensors.torch import load_file

folder = Path(sys.argv[1])
for name, (build, _) in NETWORKS.items():
    model = build()
    model.load_state_dict(load_file(folder / f"{name}_saved.safetensors"), strict=True)
    torch.testing.assert_close(dict(model.state_dict()), load_file(folder / f"{name}.safetensors"), rtol=0, atol=0)
    print(f"{name}: PyTorch loads kiln's file")
