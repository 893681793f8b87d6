"""Installs kiln, and builds the projects beside this file by each route. `tests/run --install` runs it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from made_up_digits import write_mnist

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
SOURCE, PREFIX, WEIGHTS = WORK / "kiln", WORK / "prefix", WORK / "digits.safetensors"
INSTALLED = {
    "pkg-config": {"PKG_CONFIG_PATH": f"{PREFIX}/share/pkgconfig"},
    "cmake": {"CMAKE_PREFIX_PATH": str(PREFIX)},
}
DEFAULTS = {"-std": ["++23"], "-O": ["3"], "-march": ["=native"], "-fopenmp": [""]}
HEAVY = r"(?i)\b(lib)?(g?omp|zlib|z\.so|opencv|protobuf|(open)?mpi|cuda|cudnn|cublas)(?![a-z])"


def run(command, folder, fails=False, **variables):
    inherited = {name: value for name, value in os.environ.items() if name not in ("CXXFLAGS", "CMAKE_BUILD_TYPE")}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(command, shell=True, cwd=folder, env=inherited | variables, check=False, **output)
    if (result.returncode != 0) != fails:
        raise AssertionError(f"`{command}` ended with {result.returncode}:\n{result.stdout}")
    return result.stdout


def setUpModule():
    """Releases a copy of the working tree, and moves what it installs, since that must be relocatable."""
    shutil.copytree(ROOT, SOURCE, symlinks=True, ignore=shutil.ignore_patterns(".git", "build"))
    run("git init -b main && git add . && git -c user.name=test -c user.email=test commit -m copy", SOURCE)
    run(f"meson setup build --prefix {WORK}/first && meson install -C build && meson dist -C build", SOURCE)
    (WORK / "first").rename(PREFIX)
    write_mnist(WORK)


class Project:
    """A copy of one of the projects, which gets kiln by one route: pkg-config, cmake, git or archive."""

    def __init__(self, name, route):
        self.route = route
        self.folder = Path(tempfile.mkdtemp(dir=WORK))
        shutil.copytree(HERE / name, self.folder, dirs_exist_ok=True)
        if name == "digits":
            program = (ROOT / "tests/programs/train_digits.cpp").read_text()
            (self.folder / "main.cpp").write_text(program + "#ifndef __OPTIMIZE__\n#error not optimised\n#endif\n")
        if route not in INSTALLED:
            archives = shutil.ignore_patterns("*.sha256sum")
            shutil.copytree(SOURCE / "build/meson-dist", self.folder / "subprojects/packagefiles", ignore=archives)
            wrap = (HERE / f"{route}.wrap").read_text().replace("URL", SOURCE.as_uri())
            (self.folder / "subprojects/kiln.wrap").write_text(wrap)

    def run(self, command, **how):
        return run(command, self.folder, **INSTALLED.get(self.route, {}), **how)

    def edit(self, name, old, new):
        (self.folder / name).write_text((self.folder / name).read_text().replace(old, new, 1))

    def configure(self, options="", **how):
        if self.route == "cmake":
            return self.run(f"cmake -B build -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON {options}", **how)
        return self.run(f"meson setup build --force-fallback-for=kiln {options}", **how)

    def build(self, options=""):
        if self.route == "pkg-config":
            self.run("sh -e build.sh")
            return self.folder / "app"
        self.configure(options)
        self.run("ninja -C build")
        return self.folder / "build/app"

    def flags(self, options=""):
        """The values of each flag that matters. Only the last -std and -O count; a second -march would be a fight."""
        if self.route == "pkg-config":
            words = self.run(f"pkg-config {options} --cflags kiln").split()
        else:
            self.configure(options)
            words = json.loads((self.folder / "build/compile_commands.json").read_text())[0]["command"].split()
        assert "''" not in words and '""' not in words, words
        words = [re.sub(r"^-std=(c|gnu)", "-std", word) for word in words]
        found = {flag: [word.removeprefix(flag) for word in words if word.startswith(flag)] for flag in DEFAULTS}
        found["-fopenmp"] = found["-fopenmp"][:1]
        found["-std"] = found["-std"][-1:]
        return found | {"-O": found["-O"][-1:] or ["0"]}


class Routes(unittest.TestCase):
    def trains(self, route):
        output = run(str(Project("digits", route).build()), WORK)
        self.assertGreater(float(output.split()[-1]), 0.95)
        kernels, lanes = re.search(r"Kernels: (\w+), (\d+) floats", output).groups()
        self.assertNotIn(kernels, ("SCALAR", "EMU128"))
        self.assertGreaterEqual(int(lanes), 8 if "avx2" in Path("/proc/cpuinfo").read_text() else 4)

    def weights(self):
        if not WEIGHTS.exists():
            self.trains("pkg-config")
        return WEIGHTS

    def test_digits_by_pkg_config(self):
        self.trains("pkg-config")

    def test_digits_by_cmake(self):
        self.trains("cmake")

    def test_digits_from_a_git_url(self):
        self.trains("git")

    def test_digits_from_an_archive(self):
        self.trains("archive")

    def predicts(self, program):
        self.assertEqual(run(str(program), self.weights().parent), "3\n")
        needed = re.findall(r"NEEDED.*\[(.*)\]", run(f"readelf --dynamic {program}", WORK))
        self.assertLessEqual(
            {name.split(".")[0] for name in needed if not name.startswith("ld-")},
            {"libfmt", "libiconv", "libstdc++", "libm", "libgcc_s", "libc", "libpthread"},
        )
        run(f"strip {program}", WORK)
        print(f"{program.stat().st_size} bytes", end=" ", flush=True)
        self.assertLess(program.stat().st_size, 500_000)

    def test_predicting_by_pkg_config_includes_nothing_heavy(self):
        project = Project("predict", "pkg-config")
        self.predicts(project.build())
        headers = next(project.folder.glob("*.d")).read_text().replace(str(WORK), "").split()
        self.assertIn("predict.hpp", [Path(header).name for header in headers])
        self.assertEqual([header for header in headers if re.search(HEAVY, header) and "/boost/" not in header], [])

    def test_predicting_by_cmake_without_openmp_or_zlib(self):
        hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON -DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON"
        self.predicts(Project("predict", "cmake").build(hidden))
        self.assertIn("needs OpenMP and zlib", Project("digits", "cmake").configure(hidden, fails=True))

    def test_predicting_by_meson_without_zlib_or_a_compiled_boost(self):
        project = Project("predict", "git")
        for name in ("zlib", "boost"):
            hide = f"meson.override_dependency('{name}', dependency('', required: false))\n"
            project.edit("meson.build", "executable", hide + "executable")
        self.predicts(project.build("--buildtype=release --auto-features=disabled"))

    def test_a_debug_build_links_and_predicts(self):
        program = Project("predict", "cmake").build("-DCMAKE_BUILD_TYPE=Debug")
        self.assertEqual(run(str(program), self.weights().parent), "3\n")

    def test_images_mpi_and_embedded_weights(self):
        if not all((PREFIX / f"share/pkgconfig/kiln-{name}.pc").exists() for name in ("images", "mpi")):
            self.assertIn("CONDA_PREFIX", os.environ, "kiln did not find OpenCV, libcsv or MPI")
            self.skipTest("needs OpenCV, libcsv and MPI")
        for route in ("pkg-config", "cmake", "git"):
            with self.subTest(route):
                project = Project("extras", route)
                shutil.copy(self.weights(), project.folder)
                self.assertEqual(int(run(str(project.build()), WORK)), WEIGHTS.stat().st_size)


class Choices(unittest.TestCase):
    def check(self, route, cases):
        for options, changes in cases.items():
            with self.subTest(options):
                self.assertEqual(Project("digits", route).flags(options), DEFAULTS | changes)

    def test_pkg_config(self):
        define = "--define-variable="
        cases = {
            "": {},
            f"{define}march=x86-64-v3 {define}std=c++26": {"-march": ["=x86-64-v3"], "-std": ["++26"]},
            f"{define}march_flag='\"\"' {define}optimization=0": {"-march": [], "-O": ["0"]},
        }
        self.check("pkg-config", cases)

    def test_cmake(self):
        cases = {
            "": {},
            "-DKILN_MARCH=x86-64-v3 -DCMAKE_CXX_STANDARD=26": {"-march": ["=x86-64-v3"], "-std": ["++26"]},
            "-DKILN_MARCH= -DCMAKE_BUILD_TYPE=Debug": {"-march": [], "-O": ["0"]},
            "-DCMAKE_CXX_FLAGS='-Os -march=haswell'": {"-march": ["=haswell"], "-O": ["s"]},
            "-DCMAKE_SYSTEM_NAME=Linux": {"-march": []},  # a cross build
        }
        self.check("cmake", cases)

    def test_meson(self):
        (WORK / "cross.ini").write_text(
            "[binaries]\ncpp = 'g++'\npkg-config = 'pkg-config'\n"
            "[host_machine]\nsystem = 'linux'\ncpu_family = 'x86_64'\ncpu = 'x86_64'\nendian = 'little'\n"
        )
        cases = {
            "": {},
            "-Dkiln:march=x86-64-v3 -Dcpp_std=c++20 -Doptimization=2": {"-march": ["=x86-64-v3"], "-O": ["2"]},
            "-Dkiln:march= -Dkiln:optimize=false": {"-march": [], "-O": ["0"]},
            "-Dcpp_args='-Os -march=haswell -std=c++26'": {"-march": ["=haswell"], "-O": ["s"], "-std": ["++26"]},
            f"--cross-file {WORK}/cross.ini": {"-march": []},
        }
        self.check("git", cases)

    def test_a_meson_project_keeps_its_own_defaults(self):
        project = Project("digits", "git")
        project.edit("meson.build", "'cpp'", "'cpp', default_options: ['cpp_std=c++26', 'buildtype=debugoptimized']")
        self.assertEqual(project.flags(), DEFAULTS | {"-std": ["++26"], "-O": ["2"]})

    def test_an_old_compiler_is_refused(self):
        (WORK / "old").write_text('#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=15 "$@"\n')
        (WORK / "old").chmod(0o755)
        for route in ("cmake", "git"):
            self.assertIn("kiln needs GCC 16", Project("digits", route).configure(fails=True, CXX=str(WORK / "old")))

    def test_cmake_refuses_other_versions_and_components(self):
        for request, message in (
            ("0.99", "compatible"),
            ("0.0...<0.1", "compatible"),
            ("COMPONENTS gpu", "no component"),
        ):
            project = Project("digits", "cmake")
            project.edit("CMakeLists.txt", "0.1", request)
            self.assertIn(message, project.configure(fails=True))


class Manual(unittest.TestCase):
    def test_it_shows_the_files_that_are_built(self):
        page = (ROOT / "docs/installing.md").read_text()
        for file in [*HERE.glob("digits/*"), *HERE.glob("*.wrap"), HERE / "extras/build.sh"]:
            self.assertIn(file.read_text(), page)


if __name__ == "__main__":
    unittest.main()
