#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>

/// Pieces of gnuplot scripts that the plots share.
namespace kiln::detail {

inline constexpr const char* grid_lines = "set grid lt 1 lw 0.5 lc '#e2e2e2'\n";
inline constexpr const char* key_below = "set key below\nset bmargin at screen 0.25\n";

struct curve {
    std::vector<double> x{};
    std::vector<double> y{};

    /// A point that is not finite is left out.
    void add(double at, double value) {
        if (!is_finite(value)) return;
        x.push_back(at);
        y.push_back(value);
    }

    /// Defines $name.
    [[nodiscard, gnu::cold]] std::string block(std::string_view name) const {
        std::string text = fmt::format("${} << END\n", name);
        for (std::size_t i = 0; i < x.size(); ++i) text += fmt::format("{:.9g} {:.6g}\n", x[i], y[i]);
        return text + "END\n";
    }
};

/// One member of each record, against its batch.
template <class Record, class Member>
curve by_batch(const std::vector<Record>& records, Member member) {
    curve points;
    for (const Record& each : records) points.add(static_cast<double>(each.batch), each.*member);
    return points;
}

/// 1, 2 or 5 times a power of ten, such that at most `most` steps cover the span.
[[gnu::cold]] inline double tic_step(double span, int most) {
    const double power = std::pow(10, std::floor(std::log10(span / most)));
    for (const double factor : {1, 2, 5})
        if (factor * power * most >= span) return factor * power;
    return 10 * power;
}

[[gnu::cold]] inline std::string batch_axis(index batches) {
    if (batches < 1) fail("there is nothing to plot: no batch has been trained");
    return fmt::format("set xrange [0:{}]\nset xtics {}\nset format x '%.0f'\nset xlabel 'batch'\n", batches,
                       std::max(tic_step(static_cast<double>(batches), batches < 100'000 ? 6 : 3), 1.0));
}

/// The y axis for these values, with about `tics` steps. It is logarithmic if they are positive and span a wide range,
/// and `may_be_logarithmic`.
[[gnu::cold]] inline std::string value_axis(const std::vector<double>& values, int tics, bool may_be_logarithmic) {
    double low = values.empty() ? 0 : *std::min_element(values.begin(), values.end());
    double high = values.empty() ? 0 : *std::max_element(values.begin(), values.end());
    if (may_be_logarithmic && low > 0 && high > 30 * low)
        return fmt::format("set logscale y\nset ytics {:g}\nset yrange [{:g}:{:g}]\n",
                           std::pow(10, std::ceil(std::log10(high / low) / (tics + 1))), low / 1.2, high * 1.2);
    if (high - low <= 1e-4 * std::abs(high)) {
        const double margin = high == 0 ? 1 : std::abs(high) / 10;
        low -= margin;
        high += margin;
    }
    const double step = tic_step(high - low, tics);
    return fmt::format("unset logscale y\nset ytics {:g}\nset yrange [{:g}:{:g}]\n", step,
                       std::floor((low / step) + 1e-4) * step, std::ceil((high / step) - 1e-4) * step);
}

/// One of several plots above one another, on the same batches.
struct panel {
    const char* label;
    curve points;
    std::string axis;
};

[[gnu::cold]] inline std::string stacked(const std::vector<panel>& panels, index batches) {
    constexpr double top = 0.87;
    constexpr double bottom = 0.15;
    constexpr double gap = 0.055;
    const double pitch = (top - bottom + gap) / static_cast<double>(panels.size());
    std::string data;
    std::string drawing =
        fmt::format("{}unset key\nset lmargin at screen 0.2\nset rmargin at screen 0.95\n", grid_lines);
    drawing += batch_axis(batches) + "unset xlabel\nset format x ''\nset multiplot\n";
    for (std::size_t i = 0; i < panels.size(); ++i) {
        const double upper = top - (static_cast<double>(i) * pitch);
        data += panels[i].points.block(fmt::format("panel{}", i));
        if (i + 1 == panels.size())
            drawing += "set format x '%.0f'\nset label 2 'batch' at graph 0.5, screen 0.04 center\n";
        drawing += fmt::format(
            "set tmargin at screen {}\nset bmargin at screen {}\n"
            "set label 1 '{}' at screen 0.035, graph 0.5 center rotate by 90\n{}plot $panel{} with {} lt {}\nunset "
            "title\n",
            upper, upper - pitch + gap, panels[i].label, panels[i].axis, i, batches > 1 ? "lines" : "points", i + 1);
    }
    return data + drawing + "unset multiplot\n";
}

}  // namespace kiln::detail
