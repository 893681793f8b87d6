#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/core/random.hpp>
#include <kiln/core/text.hpp>
#include <kiln/data/data_set.hpp>

/// Choosing among samples: shuffles, random splits, and subsets of the classes.
namespace kiln {
namespace detail {

/// 0 to count - 1 in random order: Fisher and Yates's shuffle.
inline std::vector<index> shuffled(index count, random_key key) {
    std::vector<index> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t left = order.size(); left > 1; --left)
        std::swap(order[left - 1], order[key[static_cast<index>(left)].bits() % left]);
    return order;
}

/// Which samples validate: about this share of each stratum, but never the last of one.
[[gnu::cold]] inline std::vector<bool> choose_validation(const std::vector<int>& strata, double share, seed from) {
    if (!is_finite(share) || share < 0 || share >= 1)
        fail("valid_share is {}; it must be at least 0 and below 1", share);
    std::map<int, index> wanted;
    for (const int stratum : strata) ++wanted[stratum];
    for (auto& [stratum, count] : wanted)
        count = std::min<index>(std::llround(share * static_cast<double>(count)), count - 1);
    std::vector<bool> validates(strata.size());
    for (const index sample : shuffled(std::ssize(strata), {from, random_use::split}))
        validates[static_cast<std::size_t>(sample)] = wanted[strata[static_cast<std::size_t>(sample)]]-- > 0;
    return validates;
}

/// The pixels and targets of the samples for which `is_kept(sample)` holds.
template <class Pixel, class Target, class Filter>
std::pair<std::vector<Pixel>, std::vector<Target>> filtered(const samples<Pixel, Target>& set, Filter is_kept) {
    std::pair<std::vector<Pixel>, std::vector<Target>> kept;
    const auto append = [&](auto& to, auto from, index sample) {
        const index each = std::ssize(from) / set.size();
        to.insert(to.end(), from.begin() + (sample * each), from.begin() + ((sample + 1) * each));
    };
    for (index sample = 0; sample < set.size(); ++sample) {
        if (!is_kept(static_cast<std::size_t>(sample))) continue;
        append(kept.first, set.pixels(), sample);
        append(kept.second, set.targets(), sample);
    }
    return kept;
}

}  // namespace detail

/// With one label for each sample, every class is split in the same proportion.
template <pixel_type Pixel, target_type Target>
split<samples<Pixel, Target>> split_at_random(const samples<Pixel, Target>& all, double valid_share = 0.2,
                                              seed from = {}) {
    std::vector<int> strata(static_cast<std::size_t>(all.size()));
    if constexpr (std::same_as<Target, int>)
        if (all.targets_per_sample() == 1) strata.assign(all.targets().begin(), all.targets().end());
    const std::vector<bool> validates = detail::choose_validation(strata, valid_share, from);
    const auto part = [&](bool is_valid) {
        auto [pixels, targets] =
            detail::filtered(all, [&](std::size_t sample) { return validates[sample] == is_valid; });
        return all.with_contents(std::move(pixels), std::move(targets));
    };
    return {part(false), part(true)};
}

/// Only the samples of these classes, which are numbered anew in this order and keep their names.
template <pixel_type Pixel>
split<samples<Pixel>> keep_classes(const split<samples<Pixel>>& data, const std::vector<int>& classes) {
    const std::span<const int> labels = data.train.targets();
    std::vector<std::string> names;
    for (const int label : classes) {
        if (std::find(labels.begin(), labels.end(), label) == labels.end())
            detail::fail("cannot keep class {}: no training sample has it", label);
        if (std::count(classes.begin(), classes.end(), label) > 1) detail::fail("class {} is listed twice", label);
        names.push_back(detail::name_or_number(data.train.class_names(), label));
    }
    const auto place = [&](int label) { return std::find(classes.begin(), classes.end(), label); };
    const auto part = [&](const samples<Pixel>& set) {
        if (set.targets_per_sample() > 1) detail::fail("keep_classes needs one label for each sample");
        auto [pixels, targets] =
            detail::filtered(set, [&](std::size_t sample) { return place(set.targets()[sample]) != classes.end(); });
        for (int& label : targets) label = static_cast<int>(place(label) - classes.begin());
        samples<Pixel> kept = set.with_contents(std::move(pixels), std::move(targets));
        kept.set_class_names(names);
        return kept;
    };
    return {part(data.train), part(data.valid)};
}

}  // namespace kiln
