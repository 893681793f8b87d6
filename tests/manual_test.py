"""Compiles every block of C++ in README.md and docs/: manual_test.py SOURCE_ROOT COMPILER [FLAGS...].

A block is the body of a function, unless it holds what a function cannot. Then it is a list of declarations, which the
rest of its page can use. All blocks see tests/manual/context.hpp, and every header that any of them includes.
"""

import re
import shutil
import subprocess
import sys
import unittest
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

ROOT = Path(sys.argv[1]).resolve()
COMPILER = sys.argv[2:]
del sys.argv[1:]

OTHER_LANGUAGES = {"cmake", "ini", "json", "meson", "python", "sh", "text"}
NVCC = shutil.which("nvcc")
FENCE = re.compile(r"([ >]*)(`{3,}|~{3,})([^`]*)")
INCLUDE = re.compile(r"^#include\b.*", re.MULTILINE)
NETWORK = re.compile(r"^(?:using (\w+) =|struct (\w+) :)\s+(?:kiln::)?network<", re.MULTILINE)
NOT_IN_A_FUNCTION = re.compile(
    r'^(template\b|namespace\b|extern "C"|\w[\w:<>,&* ]* (?!constexpr)\w+\([^;]*?\) \{)', re.MULTILINE
)


@dataclass
class Block:
    page: str
    line: int
    code: str

    def place(self, offset=0):
        """The directive that names the line on which this offset of the code is."""
        number = self.line + self.code.count("\n", 0, offset)
        return f'#line {number} "{self.page}"\n'


def blocks_of(page, text):
    lines = enumerate(text.splitlines(), 1)
    for number, line in lines:
        if not (opening := FENCE.fullmatch(line)):
            continue
        margin, fence, language = opening.groups()
        code = ""
        for _, inner in lines:
            if inner.removeprefix(margin).strip() == fence:
                break
            code += inner[len(margin) :] + "\n"
        else:
            raise ValueError(f"{page}:{number}: this block never ends")
        if language == "cpp":
            yield Block(page, number + 1, code)
        elif language not in OTHER_LANGUAGES:
            raise ValueError(f"{page}:{number}: mark this block as cpp, or as one of {sorted(OTHER_LANGUAGES)}")


def source_of(blocks):
    """One file for all the blocks, so that headers and networks are compiled once."""
    source = "".join(f"{each.place(it.start())}{it[0]}\n" for each in blocks for it in INCLUDE.finditer(each.code))
    for number, (_, page) in enumerate(groupby(blocks, lambda each: each.page)):
        source += f"namespace manual::page_{number} {{\n"
        depth = 1
        for each in page:
            code = each.place() + INCLUDE.sub("", each.code)
            # Only its first use checks a network.
            for it in NETWORK.finditer(each.code):
                code += f"{each.place(it.start())}static_assert({it[1] or it[2]}::parameter_count >= 0);\n"
            if NOT_IN_A_FUNCTION.search(each.code):
                source += f"namespace line_{each.line} {{\n{code}"
                depth += 1
            else:
                source += f"void line_{each.line}() {{\n{code}}}\n"
        source += "}" * depth + "\n"
    return source


def cuda_flags():
    """With the simulator's header in place of the device's, the back end is plain C++."""
    if not NVCC:
        return []
    return ["-I", ROOT / "tests/gpu/simulator", "-isystem", Path(NVCC).resolve().parent.parent / "include"]


def errors_in(source):
    compiler, *flags = COMPILER
    command = [compiler, *cuda_flags(), "-I", ROOT / "include", "-I", ROOT / "tests/manual", "-std=c++23", *flags]
    command += ["-fsyntax-only", "-Werror=narrowing", "-x", "c++", "-"]
    result = subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else result.stderr or f"{compiler} ended with {result.returncode}"


def has_header(name):
    return not errors_in(f"#if !__has_include(<{name}>)\n#error\n#endif\n")


def missing_for(block):
    """What the block needs that this machine lacks, if anything."""
    if re.search(r"\bon_cuda\b|<kiln/cuda\.hpp>", block.code) and not (NVCC and has_header("cudnn.h")):
        return "nvcc and cuDNN"
    if re.search(r"\bon_mpi\b|<kiln/mpi\.hpp>", block.code) and not has_header("mpi.h"):
        return "MPI"
    if "<kiln/report/benchmark.hpp>" in block.code and not has_header("benchmark/benchmark.h"):
        return "Google Benchmark"
    return None


class Manual(unittest.TestCase):
    def test_every_block_compiles(self):
        pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
        found = [each for page in pages for each in blocks_of(str(page.relative_to(ROOT)), page.read_text("utf-8"))]
        programs = "\n".join(path.read_text("utf-8") for path in (ROOT / "tests/programs").glob("*.cpp"))
        fragments = [each for each in found if f"\n{each.code}" not in f"\n{programs}"]
        print(f"{len(found)} blocks, of which {len(found) - len(fragments)} are built in tests/programs", flush=True)
        blocks = []
        for each in fragments:
            with self.subTest(f"{each.page}:{each.line}"):
                if missing := missing_for(each):
                    self.skipTest(f"it needs {missing}")
                blocks.append(each)
        self.assertTrue(blocks)
        if errors := errors_in('#include "context.hpp"\n' + source_of(blocks)):
            self.fail(f"\n{errors}")

    def test_an_error_names_its_page_and_line(self):
        for code, line in (
            ("#include <cstddef>\nstd::size_t size = 0;\nsize = [[nothing|1]];", 5),
            ("int a = 0;\n#include <[[nothing|cstddef]]>", 4),
            ("template <int> using a = int;\na<[[nothing|1]]> b;", 4),
            ("int one() {\n    return 1;\n}\n```\n```cpp\nif (one()) [[nothing|one]]();", 8),
            ("```\n> ~~~cpp\n> [[nothing|int a]];\n> ~~~\n```cpp", 5),
        ):
            with self.subTest(code):
                pages = (re.sub(r"\[\[(.*?)\|(.*?)\]\]", side, f"Text\n```cpp\n{code}\n```") for side in (r"\1", r"\2"))
                wrong, right = (errors_in(source_of(list(blocks_of("a.md", text)))) for text in pages)
                self.assertRegex(wrong, rf"a\.md:{line}:\d+: .*error: .*nothing")
                self.assertEqual(right, "")

    def test_no_block_is_passed_over(self):
        for text in ("```c++\n```", "```\n```", "```cpp\n"):
            with self.subTest(text), self.assertRaisesRegex(ValueError, r"a\.md:1: "):
                list(blocks_of("a.md", text))


if __name__ == "__main__":
    unittest.main(verbosity=2)
