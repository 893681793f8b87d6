"""Runs the examples on a small made-up data set: examples_test.py BUILD_DIR."""

import csv
import os
import re
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from launching import ProgramCase, mpirun

BUILD = Path(sys.argv.pop(1)).resolve()
needs_images = unittest.skipUnless((BUILD / "examples/multilabel").exists(), "built without OpenCV or libcsv")


class Examples(ProgramCase):
    build = BUILD

    def example(self, name, *flags, **how):
        return self.run_program(f"examples/{name}", "--data", "data/mnist", *flags, **how)

    def test_digits_takes_its_flags_and_repeats_its_bits(self):
        for name, seed in (("a", "3"), ("b", "3"), ("c", "4")):
            output = self.example(
                "digits", "--epochs=2", "--batch=37", "--rate=0.02", "--threads=2", "--seed", seed, "--save", name
            )
            self.assertRegex(output, r"\n    2 .* s\nSaved .\nAccuracy: 100.00%")
        a, b, c = ((self.folder / name).read_bytes() for name in "abc")
        self.assertTrue(a == b != c)

    def test_bad_flags_and_data_end_in_a_message(self):
        self.assertIn("fewer than one batch of 5000", self.example("digits", "--batch=5000", status=1))
        self.assertIn("cannot write in the folder", self.example("digits", "--save=no/folder", status=1))
        self.assertIn("the rate is -1", self.example("digits", "--rate=-1", status=1))
        self.assertIn("training stopped", self.example("digits", "--rate=1e6", status=1))
        self.assertIn("nowhere", self.run_program("examples/digits", "--data=nowhere", status=1))

    def test_denoise_beats_the_noise(self):
        output = self.example("denoise", "--epochs=1", "--report=denoise.html")
        self.assertLess(float(output.split("Mean squared error: ")[1].split()[0]), 0.0625 / 4)
        self.assertNotIn("Confusion", self.report("denoise.html"))

    def test_a_report_changes_no_result_and_has_every_kind_of_plot(self):
        self.example("digits", "--epochs=2", "--save=plain")
        self.example("digits", "--epochs=2", "--save=watched", "--report=digits.html", "--csv=numbers")
        self.assertEqual((self.folder / "plain").read_bytes(), (self.folder / "watched").read_bytes())
        titles = set(re.findall(r'<img alt="(?:Layer [0-9.]+: )?([^"]*)"', self.report("digits.html")))
        self.assertEqual(len(titles), 11, titles)
        with (self.folder / "numbers/activations.csv").open() as file:
            rows = list(csv.DictReader(file))
        self.assertEqual((len(rows), len(rows[-1]), rows[-1]["layer"]), (10 * 16, 46, "4.1"))

    def test_a_run_that_diverges_still_has_a_report(self):
        self.example("digits", "--rate=1e6", "--report=diverged.html", status=1)
        self.assertIn("training stopped", self.report("diverged.html"))

    def test_a_missing_gnuplot_is_named_before_training(self):
        output = self.example("digits", "--report=none.html", status=1, env={"PATH": str(self.folder)})
        self.assertIn("apt install gnuplot-nox", output)
        self.assertNotIn("train_loss", output)

    def test_the_stability_study_compares_eight_runs(self):
        output = self.example("stability")
        self.assertRegex(output, r"\n  8  digits, batch 512, 5 epochs at 0.1, 1cycle +100.00%")
        self.assertEqual(self.report("stability.html").count('<h2 id="run'), 8)

    def test_checkpoints_make_a_second_run_repeat_the_first(self):
        flags = ("--epochs=1", "--checkpoints=kept")
        first = self.example("digits", *flags)
        self.assertEqual(self.example("digits", *flags), first)  # its time too
        self.assertIn("from another run", self.example("digits", *flags, "--seed=2", status=1))

    def test_ctrl_c_writes_a_checkpoint_that_resumes_to_the_same_bits(self):
        flags = ("--epochs=20", "--batch=8", "--threads=1")
        temporary = self.folder / "temporary"
        temporary.mkdir()
        env = os.environ | {"TMPDIR": str(temporary)}
        self.example("digits", *flags, "--save=whole", env=env)
        self.assertEqual(list(temporary.iterdir()), [])
        command = [BUILD / "examples/digits", "--data=data/mnist", *flags]
        with subprocess.Popen(
            command, cwd=self.folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as job:
            next(line for line in job.stdout if "train_loss" in line)
            job.send_signal(signal.SIGINT)
            last_line = job.stderr.read().strip()
        self.assertEqual(job.returncode, -signal.SIGINT)
        self.assertRegex(last_line, r"^training paused after batch \d+ of 10240, .* with --checkpoints ")
        self.example("digits", *flags, "--save=resumed", "--checkpoints", last_line.split()[-1])
        self.assertEqual((self.folder / "resumed").read_bytes(), (self.folder / "whole").read_bytes())

    @needs_images
    def test_multilabel_learns_tags_from_the_files_it_composes(self):
        output = self.example("multilabel", "--batch=16", "--report=tags.html")
        self.assertIn("<th>f2</th>", self.report("tags.html"))
        self.assertGreater(float(output.split("F2: ")[1].split()[0]), 0.99)
        self.assertEqual(sorted(output.split("valid_3.png:")[1].split()[::2]), ["bag", "boot", "shirt", "sneaker"])

    @needs_images
    def test_photos_are_counted_and_need_their_weights(self):
        for label in range(10):
            (self.folder / f"photos/{label}").mkdir(parents=True)
            for i in range(10):
                pixels = bytes(255 * (at // 28 == 2 * label + 4) for at in range(784))
                (self.folder / f"photos/{label}/{i}.pgm").write_bytes(b"P5 28 28 255\n" + pixels)
        self.assertIn("Accuracy: 100.00%", self.run_program("examples/digit_files", "--data=photos", "--batch=16"))
        self.assertEqual(self.run_program("examples/finetune_sizes", "--data=photos", "--size=28"), "10,28\n")
        self.assertIn("through examples/run", self.run_program("examples/finetune", "--data=photos", status=1))

    def test_edges_finds_the_top_of_the_bar(self):
        self.example("edges")
        self.assertTrue((self.folder / "edges/top_stride_2.pgm").read_bytes().startswith(b"P5 13 13 255\n"))
        header, pixels = (self.folder / "edges/top.pgm").read_bytes().split(b"\n", 1)
        self.assertEqual((header, len(pixels)), (b"P5 26 26 255", 26 * 26))
        self.assertEqual({at // 26 for at, value in enumerate(pixels) if value > 200}, {2})

    @unittest.skipUnless((BUILD / "examples/digits_mpi").exists(), "built without MPI")
    def test_two_ranks_print_once(self):
        flags = ("--data", self.folder / "data/mnist", "--batch=64", "--epochs=2", "--save", self.folder / "of_ranks")
        printed = mpirun(2, BUILD / "examples/digits_mpi", *flags).stdout
        self.assertEqual([printed.count(text) for text in ("Kernels", "train_loss", "Saved", "Accuracy: 100")], [1] * 4)


if __name__ == "__main__":
    unittest.main()
