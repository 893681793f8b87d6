"""Runs x86-64 programs on lesser processors, which QEMU emulates: processors_test.py DISPATCHING CHECKED."""

import re
import subprocess
import sys
import unittest

DISPATCHING, CHECKED = sys.argv.pop(1), sys.argv.pop(1)


def run_on(processor, program):
    return subprocess.run(["qemu-x86_64", "-cpu", processor, program], capture_output=True, text=True, check=False)


class Processors(unittest.TestCase):
    def test_missing_instructions_are_named_at_start_up(self):
        for processor, missing in (("Nehalem", "avx"), ("SandyBridge", "avx2")):
            result = run_on(processor, CHECKED)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(f"compiled for processors with {missing}, which this one lacks", result.stderr)
        self.assertEqual(run_on("Haswell", CHECKED).returncode, 0)

    def test_a_program_that_dispatches_runs_each_files_own_kernels(self):
        self.assertRegex(run_on("Nehalem", DISPATCHING).stdout, r"^(SCALAR|EMU128|SSE2) 20(.0)?\n$")
        self.assertRegex(run_on("Haswell", DISPATCHING).stdout, r"^\w+ 20(.0)?\nAVX2 20(.0)?\n$")

    def test_no_kernel_is_shared_between_instruction_sets(self):
        symbols = subprocess.run(["nm", "--demangle", DISPATCHING], capture_output=True, text=True, check=True).stdout
        owners = set(re.findall(r"kiln::cpu::(\w+)", symbols))
        self.assertEqual([name[:2] for name in owners], ["N_"] * 3, owners)


if __name__ == "__main__":
    unittest.main()
