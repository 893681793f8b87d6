#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/report/plot.hpp>
#include <kiln/report/run_record.hpp>

/// Plots that are a grid of pictures. Their coordinates are the plot's own pixels, from the top left.
namespace kiln {
namespace detail {

/// Which values get the first and the last colour.
struct shading {
    double low = 0;
    double high = 1;

    /// Signed values have zero in the middle. Images go from 0 to 1, or as far beyond as they reach.
    [[gnu::cold]] shading(const std::vector<picture>& pictures, bool is_signed) : high(is_signed ? 1e-30 : 1) {
        for (const picture& each : pictures)
            for (const float value : each.values)
                if (is_finite(value)) low = std::min<double>(low, value), high = std::max<double>(high, value);
        if (!is_signed) return;
        high = std::max(high, -low);
        low = -high;
    }

    [[nodiscard]] int byte(float value) const {
        return is_finite(value) ? static_cast<int>(std::lround(255 * (value - low) / (high - low))) : 0;
    }
};

/// A matrix of values, or of 0xRRGGBB, with each pixel `repeats` times each way.
[[gnu::cold]] inline std::string pixel_matrix(const picture& tile, int repeats, const shading& shades,
                                              bool as_colours) {
    std::string text;
    for (index row = 0; row < index{tile.size.height} * repeats; ++row) {
        for (index column = 0; column < index{tile.size.width} * repeats; ++column) {
            const float* pixel = tile.values.data() + (row / repeats * tile.size.width) + (column / repeats);
            int colour = 0;
            for (int channel = 0; channel < 3; ++channel)
                colour = (colour * 256) + shades.byte(pixel[channel % tile.size.channels * tile.size.pixels()]);
            text += as_colours ? fmt::format("{} ", colour) : fmt::format("{:.4g} ", *pixel);
        }
        text += '\n';
    }
    return text;
}

[[gnu::cold]] inline plot picture_grid(std::string title, const std::vector<picture>& pictures, bool is_signed) {
    if (pictures.empty()) fail("there is nothing to plot for {:?}", title);
    constexpr int top = 44;
    constexpr int margin = 8;
    constexpr int line_height = 17;
    const shape size = pictures.front().size;
    const shading shades{pictures, is_signed};
    const bool has_scale = is_signed && size.channels == 1;
    const bool is_wordy = std::any_of(pictures.begin(), pictures.end(), [](const picture& each) {
        return std::any_of(each.caption.begin(), each.caption.end(), [](const auto& line) { return line.size() > 12; });
    });
    const int columns = (pictures.size() > 16 ? 8 : 4) - (is_wordy ? 1 : 0);
    const int cell_width = (plot::width - (2 * margin) - (has_scale ? 72 : 0)) / columns;
    const double tile_width =
        std::min<double>(cell_width - margin, (cell_width - margin) * 1.0 * size.width / size.height);
    const double tile_height = std::max(tile_width * size.height / size.width, 12.0);
    const double cell_height =
        tile_height + margin + (line_height * static_cast<double>(pictures.front().caption.size()));
    const int height =
        top + static_cast<int>(cell_height * divide_up(static_cast<int>(pictures.size()), columns)) + margin;
    const int repeats = std::min(size.height, size.width) > 1 ? 1 : 2;  // gnuplot needs two pixels each way

    std::string script = fmt::format(
        "unset key\nunset border\nunset xtics\nunset ytics\nset margins 0, 0, 0, at screen {}\n"
        "set xrange [0:{}]\nset yrange [{}:{}]\n",
        1 - (1.0 * top / height), plot::width, height, top);
    if (has_scale)  // Moreland's cool to warm
        script += fmt::format(
            "set palette defined (0 '#3b4cc0', 1 '#8db0fe', 2 '#dddddd', 3 '#f49a7b', 4 '#b40426')\n"
            "set cbrange [{0:g}:{1:g}]\nset cbtics ({0:g}, 0, {1:g})\nset format cb '%.2g'\n"
            "set colorbox user origin screen 0.845, {2} size screen 0.025, {3}\n",
            shades.low, shades.high, 30.0 / height, (height - top - 36.0) / height);
    std::vector<std::string> images;
    for (int i = 0; const picture& tile : pictures) {
        const int row = i / columns;
        const double middle = margin + (((i % columns) + 0.5) * cell_width);
        const double upper = top + (row * cell_height);
        const shading own =
            is_signed ? shading{{tile}, true} : shades;  // colour kernels would be a faint grey on one scale
        script += fmt::format("$tile{} << END\n{}END\n", i, pixel_matrix(tile, repeats, own, !has_scale));
        for (double line = 0.6; const std::string& words : tile.caption)
            script += fmt::format("set label {} at {}, {} center front font {}\n", gnuplot_string(shortened(words, 22)),
                                  middle, upper + tile_height + (line++ * line_height), is_wordy ? "small" : "''");
        images.push_back(fmt::format(
            "$tile{} matrix using ({:f} + ($1 + 0.5) * {:f}):({:f} + ($2 + 0.5) * {:f}):{}", i++,
            middle - (tile_width / 2), tile_width / size.width / repeats, upper, tile_height / size.height / repeats,
            has_scale ? "3 with image" : "(int($3) / 65536):(int($3) / 256 % 256):(int($3) % 256) with rgbimage"));
    }
    return {std::move(title), script + "plot " + joined(images, [](const std::string& each) { return each; }) + "\n",
            height, plot_format::png};
}

}  // namespace detail

[[gnu::cold]] inline plot plot_batch(const run_record& run) {
    return detail::picture_grid("Training samples", run.batch, false);
}

/// Under each image: the truth, → the prediction, and the loss.
[[gnu::cold]] inline plot plot_worst(const run_record& run) {
    return detail::picture_grid("Worst predictions", run.worst, false);
}

/// The first 64. RGB kernels are each scaled on their own. Those that read neither grey nor RGB show their first input
/// channel.
[[gnu::cold]] inline plot plot_kernels(const run_record& run) {
    return detail::picture_grid(fmt::format("Layer {}: kernels", run.first_layer), run.kernels, true);
}

/// The first 16, before any activation.
[[gnu::cold]] inline plot plot_feature_maps(const run_record& run) {
    return detail::picture_grid(fmt::format("Layer {}: feature maps of the first sample", run.first_layer),
                                run.feature_maps, true);
}

}  // namespace kiln
