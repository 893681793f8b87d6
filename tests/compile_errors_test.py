"""Each mistake gives one short compile error under GCC and Clang, and its twin, one edit away, compiles.

usage: compile_errors_test.py INCLUDE_DIR [CASE...]
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

COMPILERS = ["g++", "clang++-22"]
INCLUDE = sys.argv.pop(1)
CHOSEN = [sys.argv.pop() for _ in sys.argv[1:]]


@dataclass
class Case:
    """In `code`, [[wrong|right]] is the one edit. The error must hold every one of `facts`, without "kiln::"."""

    code: str
    facts: list[str]
    header: str = "net"
    is_short: bool = True

    def variant(self, number):
        return re.sub(r"\[\[(.*?)\|(.*?)\]\]", rf"\{number}", self.code)


def layers(text, *facts, size="input<8, 7, 5>, "):
    return Case(f"using net = network<{size}{text}>;\nstatic_assert(net::parameter_count >= 0);", list(facts))


def program(code, *facts, is_short=True):
    return Case(code, list(facts), "kiln", is_short)


USE_IN_EVERY_WAY = """
static_assert(net::parameter_count > 0 && net::output_shape == shape{10, 1, 1} && net::output_shape.channels == 10);
void use(split<samples<>>& data, std::vector<float>& floats, std::vector<int>& labels) {
    fmt::print("{}", summary<net>());
    model<net> weights{seed{1}};
    learner learn{weights, data, cross_entropy{}, {.batch = 512}};
    fmt::print("{}", learn.fit_one_cycle(5, 0.1).back().accuracy);
    trainer{weights, cross_entropy{}, adam{}}(floats, labels, 1e-3);
    save(weights, "file");
    predictor{load<net>("file")}(floats, floats);
}"""
BAD_KERNEL = "using net = network<input<1, 9, 9>, conv<8>, relu, conv<10, kernel<[[9|7]]>>, flatten>;"
RESNET50 = """using namespace zoo::parts;
template <int Channels, int Stride>
using slipped = splice<bottleneck_branch<Channels, Stride>, conv<Channels, kernel<[[15|1]]>>>;
using net = resnet<input<3, 224, 224>, 10, resnet_stage<bottleneck_branch, 256, 3, 1>,
    resnet_stage<bottleneck_branch, 512, 4, 2>, resnet_stage<slipped, 1024, 6, 2>,
    resnet_stage<bottleneck_branch, 2048, 3, 2>>;"""
TRAIN = "void train(model<net>& weights) { trainer step{weights, %s}; }"
LEARN = "void learn(model<net>& m, split<samples<>>& data) { learner{m, data, %s}.fit(1, 0.1); }"

CASES = {
    "kernel": layers(
        "relu, seq<relu, conv<4, kernel<9, [[8|7]]>, pad<1>>>",
        "kernel_larger_than_padded_input<at_layer<1, 1>, kernel<9, 8>, input<8, 7, 5>, pad<1",
        "smaller kernel",
    ),
    "pool": layers(
        "max_pool<[[6|5]]>", "pool_larger_than_padded_input<at_layer<0>, kernel<6", "input<8, 7, 5>", "smaller window"
    ),
    "zero_input": layers("input<3, [[0|1]], 5>, relu", "input<3, 0, 5>", "at least 1", size=""),
    "zero_channels": layers("relu, conv<[[0|1]]>", "size_must_be_positive<at_layer<1>, size_of<0>", "at least 1"),
    "zero_kernel": layers("conv<1, kernel<[[0|1]], 2>>", "at_layer<0>, kernel<0, 2>", "at least 1"),
    "zero_stride": layers("conv<1, stride<1, [[0|1]]>>", "at_layer<0>", "stride<1, 0>", "at least 1"),
    "zero_pool": layers("avg_pool<[[0|1]]>", "at_layer<0>, kernel<0", "at least 1"),
    "zero_adaptive": layers("adaptive_max_pool<2, [[0|1]]>", "at_layer<0>, size_of<0>", "at least 1"),
    "zero_groups": layers("conv<4, groups<[[0|1]]>>", "at_layer<0>, groups<0>", "Change groups"),
    "groups": layers(
        "input<[[1|4]], 2, 2>, conv<4, kernel<1>, groups<4>>",
        "at_layer<0>, groups<4>, channels_in<1>, channels_out<4>",
        "Change groups",
        size="",
    ),
    "residual": layers(
        "relu, residual<conv<8, pad<[[0|1]]>>>", "at_layer<1>, output<8, 5, 3>, output<8, 7, 5>", "Pad the main"
    ),
    "shortcut": layers(
        "residual<conv<4>, conv<[[3|4]]>>", "at_layer<0>, output<4, 5, 3>, output<3, 5, 3>", "same channels"
    ),
    "concat": layers(
        "relu, concat<identity, conv<2, pad<[[0|1]]>>>",
        "at_layer<1>, output<8, 7, 5>, output<2, 5, 3>",
        "pad or stride",
    ),
    "linear": layers("[[relu|flatten]], linear<10>", "at_layer<1>, input<8, 7, 5>", "Put flatten before it"),
    "unknown_option": layers(
        "relu, max_pool<2, [[groups|stride]]<2>>", "unknown_to_this_layer<at_layer<1>, groups<2>", "Remove it"
    ),
    "layer_as_option": layers("conv<2, [[relu|no_bias]]>", "unknown_to_this_layer<at_layer<0>, relu>", "Remove it"),
    "repeated_option": layers(
        "conv<2, stride<2>, [[stride|pad]]<1, 2>>", "twice<at_layer<0>, stride<1, 2>", "Remove one"
    ),
    "two_paddings": layers("conv<2, pad<1>, [[pad_same|no_bias]]>", "twice<at_layer<0>, pad_same>", "Remove one"),
    "missing_input": layers(
        "[[|input<1, 4, 4>, ]]conv<2>, relu", "must_start_with_input<conv<2>", "Write network<input", size=""
    ),
    "no_layers": layers("input<3>[[|, relu]]", "network_has_no_layers<input<3, 1, 1>", "Add a layer", size=""),
    "not_a_layer": layers("relu, seq<relu, [[int|relu]]>", "not_a_layer<at_layer<1, 1>, int>", "Use a layer"),
    "stray_option": layers("conv<2[[>, no_bias|, no_bias>]]", "not_a_layer<at_layer<1>, no_bias>", "options go inside"),
    "equal_names": layers(
        'named<"a", conv<2>>, relu, named<"[[a|b]]", conv<2>>', "name_already_taken<at_layer<2>, at_layer<0>", "Rename"
    ),
    "name_as_number": layers(
        'conv<2>, named<"[[0|z]]", conv<2>>', "name_already_taken<at_layer<1>, at_layer<0>", "Rename"
    ),
    "empty_name": layers('named<"[[|a]]", conv<2>>', "at_layer<0>", "Change the name"),
    "pad_same": layers("conv<2, pad_same, stride<1, [[2|1]]>>", "at_layer<0>, stride<1, 2>", "Use pad<Kernel / 2>"),
    "wide_pad": layers("conv<2, pad<1, [[3|2]]>>", "only_padding<at_layer<0>, pad<1, 3>, kernel<3", "less pad"),
    "dilation_skips_input": layers(
        "conv<2, kernel<2>, dilation<1, [[6|5]]>, pad<0, 3>>", "only_padding<at_layer<0>", "less pad"
    ),
    "wide_pool_pad": layers("max_pool<3, pad<1, [[2|1]]>>", "at_layer<0>, pad<1, 2>, kernel<3", "less pad"),
    "transposed_pad": layers("conv_transpose<2, pad<1, [[4|3]]>>", "at_layer<0>, pad<1, 4>", "less pad"),
    "output_pad": layers(
        "conv_transpose<2, stride<2>, output_pad<0, [[2|1]]>>", "at_layer<0>, output_pad<0, 2>", "smaller"
    ),
    "conv1d": layers(
        "input<2, [[3|1]], 9>, conv1d<2>", "at_layer<0>, input<2, 3, 9>", "input<Channels, Length>", size=""
    ),
    "dropout": layers("dropout<[[1.5|0.5]]>", "number_out_of_range<at_layer<0>, number<1.5", "between 0 and 1"),
    "too_many_weights": layers(
        "flatten, linear<[[10'000'000|100]]>", "count_overflows<at_layer<1>", "280", "10000000", "fewer channels"
    ),
    "too_large_map": layers(
        "upsample<[[2'000'000'000|2]]>", "count_overflows<at_layer<0>, input<8, 7, 5>", "smaller input"
    ),
    "huge_window": layers(
        "conv<2, kernel<[[2'000'000'000|1]]>, dilation<2'000'000'000>>", "at_layer<0>", "smaller kernel"
    ),
    "unknown_layer": Case(
        'static_assert(network<input<3>, relu>::shape_after<"[[7|0]]"> == shape{3});',
        ["no_layer_has_this_name", "summary"],
    ),
    "trained_and_printed": program(BAD_KERNEL + USE_IN_EVERY_WAY, "at_layer<2>, kernel<9", "input<8, 7, 7>"),
    "first_used_by_a_model": program(BAD_KERNEL + "\nmodel<net> first;" + USE_IN_EVERY_WAY, "at_layer<2>, kernel<9"),
    "first_used_by_summary": program(
        BAD_KERNEL + "\nauto first = summary<net>();" + USE_IN_EVERY_WAY, "at_layer<2>, kernel<9"
    ),
    "resnet50": program(
        RESNET50 + USE_IN_EVERY_WAY, "at_layer<6, 0, 8>, kernel<15", "input<1024, 14, 14>", is_short=False
    ),
    "loss": program(
        "using net = network<input<1, 9, 9>, conv<8>[[|, flatten]]>;\n" + TRAIN % "cross_entropy{}",
        "does_not_fit_output<at_layer<0>, cross_entropy, output<8, 7, 7>",
        "flatten",
    ),
    "final_softmax": program(
        "using net = network<input<9>, linear<3>, [[softmax|relu]], flatten>;\n" + LEARN % "cross_entropy{}",
        "takes_logits_not_probabilities<at_layer<1>, cross_entropy>",
        "Remove",
    ),
    "final_sigmoid": program(
        "using net = network<input<9>, linear<3>, sigmoid>;\n"
        + TRAIN % "[[binary_cross_entropy|mean_squared_error]]{}",
        "takes_logits_not_probabilities<at_layer<1>, binary_cross_entropy>",
        "Remove",
    ),
    "parameter_name": program(
        'auto read(model<network<input<9>, linear<3>>>& m) { return m.parameter<"0.[[wieght|weight]]">(); }',
        "no_parameter_has_this_name",
        "0.wieght",
        ".weight",
    ),
    "tensor_shapes": program(
        "tensor<1, 9, 9> image; tensor<1, 3, 3> k;\n"
        "tensor<1, 7, 7> sum = sqrt(convolve(image, k) + tensor<1, [[9|7]], 7>{});",
        "tensor_shapes_agree<sized<1, 7, 7>, sized<1, 9, 7>",
        "same shape",
    ),
    "tensor_assignment": program(
        "tensor<1, 9, 9> image;\ntensor<1, [[8|9]], 9> twice = 2 * image;",
        "sized<1, 8, 9>, sized<1, 9, 9>",
        "same shape",
    ),
    "tensor_kernel": program(
        "tensor<1, 2, 9> image; tensor<1, [[3|2]], 4> k;\ntensor out = convolve(image, k);",
        "kernel<3, 4>, input<1, 2, 9>",
    ),
}


def compile_source(compiler, header, code):
    zoo = "#include <kiln/zoo.hpp>\n" if "zoo::" in code else ""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.cpp").write_text(f"#include <kiln/{header}.hpp>\n{zoo}using namespace kiln;\n{code}\n")
        command = [
            compiler,
            "-std=c++23",
            "-march=native",
            "-fopenmp",
            "-Wall",
            "-Wextra",
            "-fsyntax-only",
            f"-I{INCLUDE}",
            "main.cpp",
        ]
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False, env=os.environ | {"LC_ALL": "C"}
        )


class CompileErrors(unittest.TestCase):
    def test_each_mistake_gives_one_short_error(self):
        runs = [(name, compiler) for name in CHOSEN or CASES for compiler in COMPILERS]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = pool.map(lambda run: compile_source(run[1], CASES[run[0]].header, CASES[run[0]].variant(1)), runs)
        for (name, compiler), result in zip(runs, results, strict=True):
            with self.subTest(name, compiler=compiler):
                output = result.stderr
                self.assertEqual(output.count("error:"), 1, output[:5000])
                self.assertLessEqual(len(output.splitlines()), 15, output[:5000])
                if CASES[name].is_short:
                    self.assertLessEqual(len(output), 4096, output[:5000])
                for fact in CASES[name].facts:
                    self.assertIn(fact, output.replace("kiln::", ""))

    def test_the_twins_compile(self):
        twins = "\n".join(f"namespace twin_{name} {{\n{case.variant(2)}\n}}" for name, case in CASES.items())
        with ThreadPoolExecutor() as pool:
            for result in pool.map(lambda compiler: compile_source(compiler, "kiln", twins), COMPILERS):
                self.assertEqual((result.returncode, result.stderr[:5000]), (0, ""))


if __name__ == "__main__":
    unittest.main()
