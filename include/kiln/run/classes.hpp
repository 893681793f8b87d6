#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <kiln/core/error.hpp>
#include <kiln/core/text.hpp>

namespace kiln {

/// How a network's logits become probabilities.
enum class labelling : std::uint8_t {
    unknown,
    single,  // one class is right: softmax
    multi,   // each class is right or not: sigmoid
};

/// What a network's outputs mean.
struct class_list {
    std::vector<std::string> names{};  // one for each output channel, or none
    labelling labels = labelling::unknown;

    bool operator==(const class_list&) const = default;

    [[gnu::cold]] void check(int outputs) const {
        if (!names.empty() && std::ssize(names) != outputs)
            detail::fail("there are {} class names, but the network has {} outputs", names.size(), outputs);
        for (const std::string& name : names)
            if (detail::utf8_length(name) < name.size()) detail::fail("the class name {:?} is not UTF-8", name);
    }
};

}  // namespace kiln
