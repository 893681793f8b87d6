#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <kiln/images/folders.hpp>
#include <kiln/images/image_set.hpp>

/// From listed images to data sets.
namespace kiln {
namespace detail {

/// As the files say, or else at random: each class in proportion, and so that every class or tag is trained on.
inline std::vector<bool> choose_validation(const image_list& list, bool by_class, const image_options& options) {
    std::vector<bool> validates;
    std::vector<int> strata;
    for (const listed_image& image : list.images) {
        if (by_class && image.labels.size() != 1)
            fail("{} has {} labels, not one; for several, use load_tagged_images", image.path.string(),
                 image.labels.size());
        for (const int label : image.labels)
            if (label < 0 || label >= std::ssize(list.class_names))
                fail("{} has the label {}, which has no name", image.path.string(), label);
        validates.push_back(image.validates);
        strata.push_back(by_class ? image.labels[0] : 0);
    }
    if (list.is_split) return validates;
    validates = choose_validation(strata, options.valid_share, options.seed);
    std::vector<bool> is_trained(list.class_names.size());
    for (const bool of_validation : {false, true}) {
        for (std::size_t i = 0; i < validates.size(); ++i) {
            if (validates[i] != of_validation) continue;
            const std::vector<int>& labels = list.images[i].labels;
            if (std::all_of(labels.begin(), labels.end(),
                            [&](int label) { return is_trained[static_cast<std::size_t>(label)]; }))
                continue;
            validates[i] = false;
            for (const int label : labels) is_trained[static_cast<std::size_t>(label)] = true;
        }
    }
    return validates;
}

}  // namespace detail

namespace cpu::inline KILN_ISA {

template <target_type Target>
split<image_set<Target>> load_listed(image_list listed, const shape& input, const image_options& options) {
    constexpr bool has_one_label = std::same_as<Target, int>;
    const auto list = std::make_shared<const image_list>(std::move(listed));
    const auto decode = [=, how = options.preprocessing](index item, std::uint8_t* pixels, Target* targets) {
        const listed_image& image = list->images[static_cast<std::size_t>(item)];
        fit_picture(detail::decode_image(image.path), image.path.string(), input, how, pixels);
        for (const int label : image.labels) targets[has_one_label ? 0 : label] = has_one_label ? label : 1;
    };
    return detail::split_images<Target>({input, has_one_label ? 1 : std::ssize(list->class_names), decode},
                                        detail::choose_validation(*list, has_one_label, options), list->class_names,
                                        options);
}

}  // namespace cpu::inline KILN_ISA

inline namespace KILN_ISA {

/// One class for each image, for `cross_entropy`. `input` is the network's `input_shape`.
inline split<image_set<int>> load_images(image_list list, const shape& input, const image_options& options = {}) {
    return cpu::load_listed<int>(std::move(list), input, options);
}

/// A target of 0 or 1 for each tag, for `binary_cross_entropy`.
inline split<image_set<float>> load_tagged_images(image_list list, const shape& input,
                                                  const image_options& options = {}) {
    return cpu::load_listed<float>(std::move(list), input, options);
}

inline split<image_set<int>> load_image_folder(const std::filesystem::path& root, const shape& input,
                                               const image_options& options = {}) {
    return load_images(list_image_folder(root), input, options);
}

/// Pictures in memory, of any sizes, each with the same number of targets.
template <target_type Target = int>
samples<std::uint8_t, Target> samples_of_pictures(const std::vector<cv::Mat>& pictures, std::vector<Target> targets,
                                                  const shape& input, const preprocessing& how = {}) {
    detail::require_picture_shape(input);
    how.check();
    std::vector<std::uint8_t> pixels(pictures.size() * input.size());
    for (std::size_t i = 0; i < pictures.size(); ++i)
        cpu::fit_picture(pictures[i], fmt::format("picture {}", i), input, how, pixels.data() + (i * input.size()));
    samples<std::uint8_t, Target> set{input, std::move(pixels), std::move(targets)};
    set.set_preprocessing(how);
    return set;
}

}  // namespace KILN_ISA
}  // namespace kiln
