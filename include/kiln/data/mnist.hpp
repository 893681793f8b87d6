#pragma once

#include <algorithm>
#include <filesystem>
#include <limits>
#include <utility>

#include <kiln/data/data_set.hpp>
#include <kiln/data/idx.hpp>

namespace kiln {
namespace detail {

[[gnu::cold]] inline std::filesystem::path find_idx(const std::filesystem::path& folder, const char* set,
                                                    const char* content, int rank) {
    std::error_code status;
    if (!std::filesystem::is_directory(folder, status))
        fail("cannot read the folder {}: {}", folder.string(), status ? status.message() : "it is not a folder");
    for (const char separator : {'-', '.'}) {
        for (const char* ending : {"", ".gz"}) {
            auto path = folder / fmt::format("{}-{}{}idx{}-ubyte{}", set, content, separator, rank, ending);
            if (std::filesystem::is_regular_file(path, status)) return path;
        }
    }
    fail("{0} has no file {1}-{2}-idx{3}-ubyte or {1}-{2}.idx{3}-ubyte, with or without .gz", folder.string(), set,
         content, rank);
}

[[gnu::cold]] inline samples<> read_mnist_set(const std::filesystem::path& folder, const char* set) {
    const auto image_path = find_idx(folder, set, "images", 3);
    const auto label_path = find_idx(folder, set, "labels", 1);
    auto images = read_idx<std::uint8_t>(image_path);
    auto labels = read_idx<int>(label_path);
    if (images.sizes.size() != 3)
        fail("{} has {} dimensions, but images have 3: count, height, width", image_path.string(), images.sizes.size());
    if (labels.sizes.size() != 1)
        fail("{} has {} dimensions, but labels have 1", label_path.string(), labels.sizes.size());
    if (images.values.empty()) fail("{} holds no pixels", image_path.string());
    constexpr int most = std::numeric_limits<int>::max();
    if (images.sizes[1] * images.sizes[2] > most)
        fail("{} has images of more than {} pixels", image_path.string(), most);
    if (images.sizes[0] != labels.sizes[0])
        fail("{} holds {} images, but {} holds {} labels", image_path.string(), images.sizes[0], label_path.string(),
             labels.sizes[0]);
    int classes = 0;
    for (const int& label : labels.values) {
        if (label < 0 || label == most)
            fail("{}: sample {} has the label {}, which is out of range", label_path.string(),
                 &label - labels.values.data(), label);
        classes = std::max(classes, label + 1);
    }
    return {{1, static_cast<int>(images.sizes[1]), static_cast<int>(images.sizes[2])},
            std::move(images.values),
            std::move(labels.values),
            classes};
}

}  // namespace detail

/// Reads a folder laid out as MNIST's is, such as Fashion-MNIST's: `train-*` files train, and `t10k-*` files validate.
[[gnu::cold]] inline split<samples<>> load_mnist(const std::filesystem::path& folder) {
    split<samples<>> data{detail::read_mnist_set(folder, "train"), detail::read_mnist_set(folder, "t10k")};
    if (data.train.image_shape() != data.valid.image_shape())
        detail::fail("{}: the training images are {}, but the validation images are {}", folder.string(),
                     to_string(data.train.image_shape()), to_string(data.valid.image_shape()));
    return data;
}

}  // namespace kiln
