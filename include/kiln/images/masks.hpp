#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kiln/images/image_set.hpp>
#include <kiln/images/listing.hpp>

/// Images paired with masks, for `pixel_cross_entropy`.
namespace kiln {

struct mask_options {
    /// The grey value of each class, such as {0, 255}. By default, class k has the value k.
    std::vector<int> values{};
    /// A value that stays as it is, for the loss to ignore. It also fills the bars of `fitting::pad`; else class 0
    /// does.
    std::optional<int> ignore{};
    std::string suffix{};  // of a mask's name after its image's, such as "_mask"
    std::vector<std::string> class_names{};
};

namespace detail {

/// A matrix of labels.
inline cv::Mat decode_mask(const std::filesystem::path& path, int classes, const mask_options& masks) {
    std::vector<cv::Mat> channels;
    cv::split(decode_image(path, cv::IMREAD_ANYCOLOR | cv::IMREAD_ANYDEPTH), channels);
    if (channels[0].depth() != CV_8U && channels[0].depth() != CV_16U)
        fail("the mask {} must have 8 or 16 bits", path.string());
    for (const cv::Mat& channel : channels)
        if (cv::norm(channel, channels[0], cv::NORM_INF) > 0)
            fail("the mask {} has colours or a palette of them; it must be grey, with a value for each class",
                 path.string());
    cv::Mat labels;
    channels[0].convertTo(labels, CV_32S);
    for (int& value : std::span(labels.ptr<int>(), labels.total())) {
        if (value == masks.ignore) continue;
        const auto label = masks.values.empty()
                               ? value
                               : std::find(masks.values.begin(), masks.values.end(), value) - masks.values.begin();
        if (label >= classes)
            fail("the mask {} has the value {}, which is none of the {} classes'; see mask_options' values and ignore",
                 path.string(), value, classes);
        value = static_cast<int>(label);
    }
    return labels;
}

/// Each output pixel takes the label under its centre, where the picture was placed in the input.
inline void fit_mask(const cv::Mat& labels, const picture_placement& place, const shape& input, const shape& output,
                     int outside, int* to) {
    const auto source = [](const axis_placement& axis, int at, double inputs_per_output) {
        const double inside = ((at + 0.5) * inputs_per_output) - static_cast<double>(axis.to.first);
        const bool is_inside = inside >= 0 && inside < static_cast<double>(axis.to.size());
        return is_inside ? static_cast<int>(axis.from.first + static_cast<index>(inside * axis.scale())) : -1;
    };
    for (int row = 0; row < output.height; ++row) {
        const int y = source(place.down, row, 1.0 * input.height / output.height);
        for (int column = 0; column < output.width; ++column) {
            const int x = source(place.across, column, 1.0 * input.width / output.width);
            *to++ = y < 0 || x < 0 ? outside : labels.at<int>(y, x);
        }
    }
}

}  // namespace detail

inline namespace KILN_ISA {

/// Each image has a mask of its size, under the same relative path in `mask_folder` but with any extension. `input` and
/// `output` are the network's shapes.
inline split<image_set<int>> load_masked_images(const std::filesystem::path& image_folder,
                                                const std::filesystem::path& mask_folder, const shape& input,
                                                const shape& output, const mask_options& masks = {},
                                                const image_options& options = {}) {
    if (!masks.values.empty() && std::ssize(masks.values) != output.channels)
        detail::fail("there are {} mask values, but the network has {} classes", masks.values.size(), output.channels);
    const detail::image_index images{image_folder};
    const detail::image_index found{mask_folder};
    const auto pairs = std::make_shared<std::vector<std::pair<std::filesystem::path, std::filesystem::path>>>();
    for (const auto& [name, path] : images.all()) {
        const std::string stem = std::filesystem::path(name).replace_extension().string();
        if (!masks.suffix.empty() && stem.ends_with(masks.suffix)) continue;  // masks may lie among their images
        try {
            if (pairs->emplace_back(path, found.find(stem + masks.suffix)).second == path)
                detail::fail("it would be its own; give a suffix");
        } catch (const error& missing) {
            detail::fail("{} has no mask: {}", path.string(), missing.what());
        }
    }
    if (pairs->empty()) detail::fail("{} has no images", image_folder.string());
    const auto decode = [=, how = options.preprocessing](detail::index item, std::uint8_t* pixels, int* targets) {
        const auto& [image_path, mask_path] = (*pairs)[static_cast<std::size_t>(item)];
        const cv::Mat picture = detail::decode_image(image_path);
        const cv::Mat labels = detail::decode_mask(mask_path, output.channels, masks);
        if (labels.size() != picture.size())
            detail::fail("{} is {}x{} pixels, but its mask {} is {}x{}", image_path.string(), picture.rows,
                         picture.cols, mask_path.string(), labels.rows, labels.cols);
        cpu::fit_picture(picture, image_path.string(), input, how, pixels);
        detail::fit_mask(labels, detail::place_picture(picture.rows, picture.cols, input, how), input, output,
                         masks.ignore.value_or(0), targets);
    };
    return detail::split_images<int>(
        {input, output.pixels(), decode},
        detail::choose_validation(std::vector<int>(pairs->size()), options.valid_share, options.seed),
        masks.class_names, options);
}

}  // namespace KILN_ISA
}  // namespace kiln
