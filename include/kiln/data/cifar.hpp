#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include <kiln/data/data_set.hpp>
#include <kiln/io/files.hpp>

namespace kiln {

inline constexpr std::int64_t max_cifar_bytes = std::int64_t{1} << 32U;  // of one file

namespace detail {

/// A record is a label, then 32x32 bytes each of red, green and blue.
[[gnu::cold]] inline samples<> read_cifar_set(const std::filesystem::path& folder,
                                              std::initializer_list<const char*> files) {
    constexpr shape image{3, 32, 32};
    constexpr index record = 1 + image.size();
    const std::vector<std::string> names{"airplane", "automobile", "bird",  "cat",  "deer",
                                         "dog",      "frog",       "horse", "ship", "truck"};
    std::vector<std::uint8_t> pixels;
    std::vector<int> labels;
    for (const char* name : files) {
        const input_file file{folder / name};
        const std::string bytes = file.read_all(max_cifar_bytes);
        if (bytes.empty() || file.size() % record != 0)
            fail("{} is cut off, or is not of CIFAR-10's binary version: its {} bytes are not whole records of {}",
                 file.name(), file.size(), record);
        for (auto at = bytes.begin(); at != bytes.end(); at += record) {
            if (labels.emplace_back(static_cast<std::uint8_t>(*at)) >= std::ssize(names))
                fail("{}: record {} has the label {}, but CIFAR-10's are 0 to 9", file.name(),
                     (at - bytes.begin()) / record, labels.back());
            pixels.insert(pixels.end(), at + 1, at + record);
        }
    }
    samples<> set{image, std::move(pixels), std::move(labels)};
    set.set_class_names(names);
    return set;
}

}  // namespace detail

/// Reads the folder of CIFAR-10's binary version, `cifar-10-batches-bin`. The test batch validates.
[[gnu::cold]] inline split<samples<>> load_cifar10(const std::filesystem::path& folder) {
    return {detail::read_cifar_set(folder, {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin",
                                            "data_batch_4.bin", "data_batch_5.bin"}),
            detail::read_cifar_set(folder, {"test_batch.bin"})};
}

}  // namespace kiln
