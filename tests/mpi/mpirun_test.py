"""Runs the programs of this folder as MPI jobs on this machine: mpirun_test.py RANKS_TEST LOST_RANK."""

import sys
import tempfile
import unittest
from pathlib import Path

from launching import mpirun

RANKS_TEST, LOST_RANK = sys.argv.pop(1), sys.argv.pop(1)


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


if __name__ == "__main__":
    unittest.main()
