#pragma once

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include <kiln/train/fit_state.hpp>

namespace kiln::detail {

/// The table that a fit prints, a row for each epoch.
struct epoch_log {
    std::FILE* stream = nullptr;  // null for silence
    bool shows_accuracy = false;
    std::vector<std::string> metric_names{};

    [[gnu::cold]] void print_heading() const {
        if (stream == nullptr) return;
        fmt::print(stream, "epoch  train_loss  valid_loss{}", shows_accuracy ? "    accuracy" : "");
        for (const std::string& name : metric_names) fmt::print(stream, "  {:>10}", name);
        fmt::print(stream, "      time\n");
        std::fflush(stream);
    }

    [[gnu::cold]] void print_row(const epoch_result& row) const {
        if (stream == nullptr) return;
        fmt::print(stream, "{:5}  {:10.6f}  {:10.6f}", row.epoch, row.train_loss, row.valid_loss);
        if (shows_accuracy) fmt::print(stream, "  {:10.6f}", row.accuracy);
        for (std::size_t i = 0; i < metric_names.size(); ++i)
            fmt::print(stream, "  {:{}.6f}", row.metrics[i], std::max<std::size_t>(metric_names[i].size(), 10));
        fmt::print(stream, "  {:6.2f} s\n", row.seconds);
        std::fflush(stream);
    }
};

}  // namespace kiln::detail
