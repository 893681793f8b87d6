"""Imports what export_onnx.py wrote, compiles the headers as a user would, and compares with PyTorch's outputs.

imported_test.py IMPORT_ONNX FOLDER
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from array import array
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
EXPORTERS = ["dynamo", "legacy"]

# Both exporters' networks are in one program, where they share their kernels. <fcntl.h> has a `splice` of its own.
PROGRAM = """
#include <fcntl.h>
#include "dynamo.hpp"
#include "legacy.hpp"
#include <kiln/predict.hpp>

template <kiln::network_type Net>
void run(const char* weights) {
    std::vector<float> images(3 * Net::input_shape.size());
    std::vector<float> outputs(3 * Net::output_shape.size());
    if (std::fread(images.data(), sizeof(float), images.size(), stdin) != images.size()) std::abort();
    kiln::predictor{kiln::load<Net>(weights), {.threads = 1}}(images, outputs);
    std::fwrite(outputs.data(), sizeof(float), outputs.size(), stdout);
}

int main(int, char** argv) {
    if (argv[1] == std::string("dynamo")) run<dynamo>("dynamo.safetensors");
    if (argv[1] == std::string("legacy")) run<legacy>("legacy.safetensors");
}
"""


class Imported(unittest.TestCase):
    def setUp(self):
        self.out = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.out)
        self.names = sorted(path.name.removesuffix("_images.f32") for path in FOLDER.glob("*_images.f32"))
        self.assertTrue(self.names)

    def run_importer(self, model, name, *flags):
        command = [IMPORTER, FOLDER / model, "--out", self.out, "--name", name, *flags]
        return subprocess.run(command, capture_output=True, text=True)

    def compile(self):
        (self.out / "main.cpp").write_text(PROGRAM)
        flags = ["-std=c++23", "-O1", "-march=native", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{INCLUDE}"]
        command = [os.environ.get("CXX", "g++"), *flags, "main.cpp", "-o", "main", "-lfmt"]
        subprocess.run(command, cwd=self.out, check=True)

    def test_outputs_match_pytorch(self):
        for name in self.names:
            with self.subTest(name):
                for exporter in EXPORTERS:
                    done = self.run_importer(f"{name}_{exporter}.onnx", exporter)
                    self.assertEqual(done.returncode, 0, done.stderr)
                self.compile()
                images = (FOLDER / f"{name}_images.f32").read_bytes()
                expected = array("f", (FOLDER / f"{name}_outputs.f32").read_bytes())
                for exporter in EXPORTERS:
                    outputs = array("f", subprocess.check_output(["./main", exporter], cwd=self.out, input=images))
                    relative = math.dist(outputs, expected) / math.hypot(*expected)
                    largest = max(abs(a - b) for a, b in zip(outputs, expected, strict=True))
                    print(f"{name}, {exporter}: relative error {relative:.1e}, largest {largest:.1e}", flush=True)
                    self.assertLess(relative, 1e-4)
                    self.assertLess(largest, 1e-4)

    def test_normalisation_flags(self):
        for flags, expected in [
            ([], {"mean": [0], "std": [1]}),
            (["--mean", "0.5"], {"mean": [0.5], "std": [1]}),
            (["--mean", "-1,2,3", "--std", "4"], {"mean": [-1, 2, 3], "std": [4, 4, 4]}),
            (["--mean", "-1", "-2", "3", "--std", "4", "5", "6"], {"mean": [-1, -2, 3], "std": [4, 5, 6]}),
        ]:
            done = self.run_importer(f"{self.names[0]}_legacy.onnx", "net", *flags)
            self.assertEqual(done.returncode, 0, done.stderr)
            with open(self.out / "net.safetensors", "rb") as file:
                header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self.assertEqual(json.loads(header["__metadata__"]["kiln.normalisation"]), expected)

    def test_a_refusal_is_one_line_and_writes_nothing(self):
        done = self.run_importer(f"{self.names[0]}_legacy.onnx", "net", "--std", "1,2")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"\Aerror: .*3 channels, and the normalisation has 2\n\Z")
        self.assertEqual(list(self.out.iterdir()), [])


if __name__ == "__main__":
    IMPORTER, FOLDER = (Path(argument).resolve() for argument in sys.argv[1:])
    unittest.main(argv=sys.argv[:1])
