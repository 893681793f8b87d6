"""Runs the programs of this folder as MPI jobs on this machine: mpirun_test.py RANKS_TEST LOST_RANK DIGITS."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from made_up_digits import write_set

RANKS_TEST, LOST_RANK, DIGITS = (sys.argv.pop(1) for _ in range(3))
ENVIRONMENT = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def mpirun(ranks, *command):
    options = ["--oversubscribe", "--bind-to", "none", "--timeout", "120", "-n", str(ranks)]
    return subprocess.run(["mpirun", *options, *command], env=ENVIRONMENT, capture_output=True, text=True, check=False)


class Jobs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_one_two_and_three_ranks(self):
        for ranks in (1, 2, 3):
            job = mpirun(ranks, RANKS_TEST)
            self.assertEqual(
                (job.returncode, job.stderr.count("No errors detected")), (0, ranks), job.stdout + job.stderr
            )

    def test_a_killed_rank_ends_the_job_and_it_resumes(self):
        self.assertEqual(mpirun(2, LOST_RANK, self.folder / "whole").stdout.count("batch"), 10)
        lost = mpirun(2, LOST_RANK, self.folder / "lost", "kill")
        self.assertNotEqual(lost.returncode, 0)
        self.assertIn("signal 9", lost.stdout + lost.stderr)
        self.assertFalse((self.folder / "lost/result").exists())
        resumed = mpirun(2, LOST_RANK, self.folder / "lost")
        self.assertEqual(
            (resumed.returncode, resumed.stdout.count("batch"), resumed.stdout.count("train_loss")), (0, 5, 1)
        )
        self.assertEqual((self.folder / "lost/result").read_bytes(), (self.folder / "whole/result").read_bytes())

    def test_a_rank_that_returns_early_leaves_none_waiting(self):
        job = mpirun(3, LOST_RANK, self.folder, "return")
        self.assertEqual(job.returncode, 1)
        self.assertIn("rank 2 is ending its program", job.stderr)

    def test_an_example_prints_once(self):
        write_set(self.folder, "train", 1024)
        write_set(self.folder, "t10k", 100)
        job = mpirun(2, DIGITS, "--data", self.folder, "--batch=64", "--epochs=2", "--save", self.folder / "saved")
        self.assertEqual(
            [job.stdout.count(text) for text in ("Kernels", "train_loss", "Saved", "Accuracy: 100")], [1] * 4
        )


if __name__ == "__main__":
    unittest.main()
