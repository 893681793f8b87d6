"""Runs the manual's programs on a small made-up data set: programs_test.py BUILD_DIR."""

import re
import shutil
import sys
import unittest
from pathlib import Path

from launching import ProgramCase

ROOT = Path(__file__).resolve().parent.parent


class Programs(ProgramCase):
    build = Path(sys.argv.pop(1)).resolve()

    def test_the_first_program_trains_and_the_second_predicts(self):
        self.assertGreater(float(self.run_program("tests/train_digits").split()[-1]), 0.95)
        shutil.copy(self.folder / "digits.safetensors", self.folder / "from_pytorch.safetensors")
        accuracy, loss = map(float, self.run_program("tests/predict_digits").split())
        self.assertGreater(accuracy, 0.95)
        self.assertLess(loss, 0.1)

    def test_the_readme_shows_the_first_program(self):
        self.assertIn(
            (ROOT / "tests/programs/train_digits.cpp").read_text().removeprefix("// clang-format off\n"),
            (ROOT / "README.md").read_text(),
        )

    def test_the_tutorial_shows_code_that_runs(self):
        blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
        self.assertEqual(
            "// clang-format off\n" + "\n".join(blocks), (ROOT / "tests/programs/tutorial.cpp").read_text()
        )
        self.assertGreater(float(self.run_program("tests/tutorial").split()[-1]), 0.95)
        self.assertIn("Rate finder", self.report("plain.html"))


if __name__ == "__main__":
    unittest.main()
