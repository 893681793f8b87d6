"""Runs built programs, alone or as an MPI job."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from made_up_digits import write_mnist


def mpirun(ranks, *command):
    options = ["--oversubscribe", "--bind-to", "none", "--timeout", "120", "-n", str(ranks)]
    env = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return subprocess.run(["mpirun", *options, *command], env=env, capture_output=True, text=True, check=False)


class ProgramCase(unittest.TestCase):
    """Runs the programs under `build` in a folder that has made-up digits in data/mnist."""

    build: Path

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        write_mnist(cls.folder)

    def run_program(self, program, *flags, status=0, env=None):
        command = [self.build / program, *flags]
        result = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode != 0, status != 0, result.stderr)
        return result.stdout + result.stderr

    def report(self, name):
        """The page, once it is known to have all its plots and to need no other file."""
        page = (self.folder / name).read_text()
        self.assertNotIn("could not be drawn", page)
        self.assertEqual(re.findall(r'(?:src|href)="(?!data:image/|#)', page), [])
        return page
