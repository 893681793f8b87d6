// Hand-made kernels: finds the top, bottom and left edges of the first image of a data set, and writes them as
// pictures.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include <kiln/kiln.hpp>

#include "support/flags.hpp"

using namespace kiln;

namespace {

/// A PGM picture in which `black` and `white` are those values.
template <int Height, int Width>
void write_picture(const tensor<1, Height, Width>& image, float black, float white, const std::filesystem::path& path) {
    std::ofstream file{path, std::ios::binary};
    file << fmt::format("P5 {} {} 255\n", Width, Height);
    for (const float value : image.values())
        file.put(static_cast<char>(std::lround(255 * std::clamp((value - black) / (white - black), 0.0F, 1.0F))));
    if (!file.flush()) throw error("cannot write " + path.string());
    fmt::print("{}: {}x{}\n", path.string(), Height, Width);
}

void find_edges(const example::flags& chosen) {
    tensor<1, 28, 28> image;
    int label = 0;
    load_mnist(chosen.data).valid.read(0, image.values(), {&label, 1});

    const tensor<1, 3, 3> top_edge{-1, -1, -1, 0, 0, 0, 1, 1, 1};
    const tensor<1, 3, 3> bottom_edge = -top_edge;
    const tensor<1, 3, 3> left_edge{-1, 0, 1, -1, 0, 1, -1, 0, 1};

    const tensor<1, 26, 26> top = convolve(image, top_edge);
    const tensor<1, 26, 26> bottom = convolve(image, bottom_edge);
    const tensor<1, 26, 26> left = convolve(image, left_edge);
    const tensor<1, 13, 13> top_halved = convolve<stride<2>>(image, top_edge);
    // One loop, with no tensor in between.
    const tensor outline = sqrt(square(convolve(image, top_edge)) + square(convolve(image, left_edge)));

    std::filesystem::create_directories(chosen.out);
    write_picture(image, 0, 1, chosen.out / "image.pgm");
    write_picture(top, -3, 3, chosen.out / "top.pgm");
    write_picture(bottom, -3, 3, chosen.out / "bottom.pgm");
    write_picture(left, -3, 3, chosen.out / "left.pgm");
    write_picture(top_halved, -3, 3, chosen.out / "top_stride_2.pgm");
    write_picture(outline, 0, 3, chosen.out / "outline.pgm");
}

}  // namespace

int main(int argc, char** argv) {
    return example::run(argc, argv, "Applies edge kernels to a digit.", {.out = "edges", .writes_files = true},
                        find_edges);
}
