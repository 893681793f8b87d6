#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/text.hpp>
#include <kiln/plan/stages.hpp>
#include <kiln/report/picture.hpp>
#include <kiln/train/activation_stats.hpp>
#include <kiln/train/rate_finder.hpp>
#include <kiln/train/recorder.hpp>

namespace kiln {

/// All that a report shows of one model's training. An `inspector` makes it; it outlives learner, model and data.
struct run_record {
    std::string title{};
    std::string summary{};
    detail::graph_view graph{};  // these two are the network type's, for kiln's own use
    std::span<const detail::stage> stages{};

    recorder training{};
    activation_stats activations{};       // without layers, if there were none to observe
    std::optional<rate_search> search{};  // for the caller to fill in

    class_list classes{};
    /// Of the validation set, under a loss that takes labels: {true class, predicted class} -> samples, or pixels.
    std::map<std::pair<int, int>, std::int64_t> confusion{};
    std::vector<picture> batch{};
    std::vector<picture> worst{};  // by their validation loss, highest first

    std::string first_layer{};  // the convolution that reads the image, if one does
    std::vector<picture> kernels{};
    std::vector<picture> feature_maps{};  // of the batch's first image

    [[nodiscard]] std::string class_name(int label) const { return detail::name_or_number(classes.names, label); }
};

}  // namespace kiln
