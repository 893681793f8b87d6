"""Fetches timm's ResNet-18, and writes what it makes of scikit-image's photographs: timm_reference.py DIR."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import save_file

NAME = "resnet18.a1_in1k"
PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"]

folder = Path(sys.argv[1])
(folder / "photos").mkdir(parents=True, exist_ok=True)
for file in ("config.json", "model.safetensors"):
    shutil.copyfile(hf_hub_download(f"timm/{NAME}", file), folder / file)
model = timm.create_model(NAME, pretrained=True).eval()
config = timm.data.resolve_model_data_config(model)
prepare = timm.data.create_transform(**config)
source = Path(find_spec("skimage").origin).parent / "data"
x = torch.stack([prepare(Image.open(shutil.copy(source / name, folder / "photos")).convert("RGB")) for name in PHOTOS])
mean, deviation = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
with torch.no_grad():
    save_file({"images": x * deviation + mean, "logits": model(x)}, folder / "expected.safetensors")
