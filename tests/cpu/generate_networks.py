"""Writes a test of seeded, random networks that mix all layers: generate_networks.py FIRST_SEED COUNT OUTPUT.cpp."""

import random
import sys
from pathlib import Path

ACTIVATIONS = ["relu", "relu6", "leaky_relu<0.1>", "sigmoid", "tanh_layer", "silu", "gelu", "hardswish"]


class Generator:
    """Each method returns a layer that fits the current shape, and moves the shape on."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.channels = self.random.choice([1, 2, 3, 6])
        self.size = [self.random.randint(5, 12), self.random.randint(5, 12)]

    def pair(self, name, values):
        return f"{name}<{values[0]}, {values[1]}>"

    def channel_options(self, channels=None):
        groups = self.random.choice([g for g in (1, 1, 1, 2, 3, self.channels) if self.channels % g == 0])
        if channels is not None and channels % groups != 0:
            groups = 1
        self.channels = channels or groups * self.random.choice([1, 2, 3, 5, 10, 17] if groups == 1 else [1, 2, 3])
        return [str(self.channels), f"groups<{groups}>", *self.random.choice([[], ["no_bias"]])]

    def conv(self):
        axes = []
        for i, size in enumerate(self.size):
            kernel, stride = self.random.randint(1, 4), self.random.choice([1, 1, 2, 3])
            dilation = min(self.random.choice([1, 1, 2]), size)
            reach = dilation * (kernel - 1) + 1
            pad = self.random.randint(max(0, (reach - size + 1) // 2), reach - 1)
            self.size[i] = (size + 2 * pad - reach) // stride + 1
            axes.append((kernel, stride, dilation, pad))
        window = map(self.pair, ["kernel", "stride", "dilation", "pad"], zip(*axes, strict=True))
        return f"conv<{', '.join([*self.channel_options(), *window])}>"

    def same_conv(self, channels=None):
        kernel = self.pair("kernel", [self.random.choice([1, 2, 3, 3]) for _ in self.size])
        return f"conv<{', '.join([*self.channel_options(channels), kernel, 'pad_same'])}>"

    def grow(self):
        if max(self.size) > 10:
            return self.pool()
        if self.random.random() < 0.5:
            self.size = [2 * size for size in self.size]
            return self.random.choice(["upsample<2>", "upsample<2, bilinear>"])
        kernel, pad = self.random.choice([(2, 0), (3, 1), (4, 1)])
        self.size = [2 * (size - 1) - 2 * pad + kernel for size in self.size]
        return f"conv_transpose<{', '.join(self.channel_options())}, kernel<{kernel}>, stride<2>, pad<{pad}>>"

    def pool(self):
        if min(self.size) < 3 or self.random.random() < 0.3:
            self.size = [self.random.randint(2, 5) for _ in self.size]
            return self.pair(self.random.choice(["adaptive_avg_pool", "adaptive_max_pool"]), self.size)
        kernel, stride, pad = self.random.randint(2, 3), self.random.randint(1, 2), self.random.randint(0, 1)
        self.size = [(size + 2 * pad - kernel) // stride + 1 for size in self.size]
        return f"{self.random.choice(['max', 'min', 'avg'])}_pool<{kernel}, stride<{stride}>, pad<{pad}>>"

    def pointwise(self):
        return self.random.choice(
            [self.random.choice(ACTIVATIONS)] * 3 + ["batchnorm<>"] * 3 + ["dropout<0.25>", "softmax"]
        )

    def branch(self, channels=None):
        return f"seq<{self.same_conv(channels)}, {self.pointwise()}>"

    def residual(self):
        inputs = self.channels
        if self.random.random() < 0.5:
            return f"residual<{self.branch(inputs)}>"
        main, outputs = self.branch(), self.channels
        self.channels = inputs
        return f"residual<{main}, {self.branch(outputs)}>"

    def concat(self):
        inputs, branch = self.channels, self.branch()
        self.channels += 2 * inputs
        return f"concat<identity, {branch}, max_pool<3, stride<1>, pad<1>>>"

    def network(self):
        layers = [f"input<{self.channels}, {self.size[0]}, {self.size[1]}>"]
        makers = [self.conv, self.conv, self.grow, self.pool, self.residual, self.concat]
        for make in self.random.sample(makers, 4):
            layers += [make(), *(self.pointwise() for _ in range(self.random.randint(0, 2)))]
        layers += self.random.choice([[], ["flatten", "linear<7>"]])
        return f"network<{', '.join(layers)}>"


def main():
    first, count, output = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    lines = ["#include <boost/test/unit_test.hpp>", '#include "support/compare.hpp"', "using namespace kiln;"]
    lines.append("BOOST_AUTO_TEST_SUITE(generated_networks)")
    for seed in range(first, first + count):
        lines.append(f"BOOST_AUTO_TEST_CASE(seed_{seed}) {{")
        lines.append(f"    test::compare_with_reference<{Generator(seed).network()}>({{11, 29}});\n}}")
    output.write_text("\n".join([*lines, "BOOST_AUTO_TEST_SUITE_END()", ""]))


if __name__ == "__main__":
    main()
