#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/compiler.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/core/shape.hpp>

namespace kiln {

/// A loss is a weighted mean over a batch.
///   - `fits(output)` and `takes_logits` are checked at compile time.
///   - `targets_per_sample(output)`
///   - `check(output)` throws if the loss's own settings are wrong.
///   - `weight(targets, output)` checks one sample's targets, and returns its share of the mean's divisor.
///   - `sum(values, targets, output, factor, gradient)` returns one sample's share of the numerator, and writes its
///     gradient times `factor`. Values are [channel][row][column]. It must not throw.
template <class T>
concept loss_function =
    requires(const T loss, shape output, const typename T::target* targets, const float* values, float* gradient) {
        { T::fits(output) } -> std::same_as<bool>;
        { T::takes_logits } -> std::convertible_to<bool>;
        { T::targets_per_sample(output) } -> std::convertible_to<std::int64_t>;
        loss.check(output);
        { loss.weight(targets, output) } -> std::convertible_to<double>;
        { loss.sum(values, targets, output, 1.0F, gradient) } -> std::convertible_to<double>;
    };

namespace detail {

/// Cross-entropy at each pixel, with PyTorch's label smoothing e and class weights w:
///     loss = sum over c of a_c * -log p_c,  a_c = w_c * (e / C + (c is the label) * (1 - e))
/// The mean divides by the sum of the labels' weights.
struct softmax_loss {
    double smoothing;
    std::span<const float> weights;
    std::optional<int> ignored;

    [[nodiscard]] constexpr float class_weight(int label) const {
        return weights.empty() ? 1 : weights[static_cast<std::size_t>(label)];
    }

    void check(const shape& output) const {
        if (!is_within(smoothing, 0, 1)) fail("label_smoothing is {}; it must be between 0 and 1", smoothing);
        if (!weights.empty() && std::ssize(weights) != output.channels)
            fail("there are {} class_weights, but the network has {} classes", weights.size(), output.channels);
        for (const float each : weights)
            if (!is_finite(each) || each < 0) fail("a class weight is {}; each must be finite and not negative", each);
    }

    [[nodiscard]] double weight(const int* labels, const shape& output) const {
        double total = 0;
        for (const int label : std::span(labels, static_cast<std::size_t>(output.pixels()))) {
            if (label == ignored) continue;
            if (label < 0 || label >= output.channels)
                fail("the label is {}, but the network's {} classes are 0 to {}", label, output.channels,
                     output.channels - 1);
            total += class_weight(label);
        }
        return total;
    }

    double sum(const float* logits, const int* labels, const shape& output, float factor, float* gradient) const {
        double loss = 0;
        for (index pixel = 0; pixel < output.pixels(); ++pixel)
            loss += at_pixel(logits + pixel, labels[pixel], output.channels, output.pixels(), factor, gradient + pixel);
        return loss;
    }

    /// The classes' logits and gradients are `pitch` apart.
    KILN_ANYWHERE double at_pixel(const float* logits, int label, int classes, index pitch, float factor,
                                  float* gradient) const {
        if (label == ignored) {
            for (int c = 0; c < classes; ++c) gradient[c * pitch] = 0;
            return 0;
        }
        const auto spread = static_cast<float>(smoothing / classes);
        const auto peak = static_cast<float>(1 - smoothing);
        float largest = logits[0];
        for (int c = 1; c < classes; ++c) largest = std::max(largest, logits[c * pitch]);
        float total = 0;
        for (int c = 0; c < classes; ++c) total += gradient[c * pitch] = std::exp(logits[c * pitch] - largest);
        const float log_total = std::log(total);
        const auto share = [&](int c) { return class_weight(c) * (c == label ? spread + peak : spread); };
        float shares = 0;
        double loss = 0;
        for (int c = 0; c < classes; ++c) {
            if (share(c) == 0) continue;
            shares += share(c);
            loss += share(c) * (log_total - (logits[c * pitch] - largest));
        }
        for (int c = 0; c < classes; ++c)
            gradient[c * pitch] = factor * ((gradient[c * pitch] * (shares / total)) - share(c));
        return loss;
    }
};

/// The base of losses with one float target for each output value.
struct elementwise_loss {
    using target = float;

    static constexpr bool fits(const shape& /*output*/) { return true; }
    static constexpr index targets_per_sample(const shape& output) { return output.size(); }
    static void check(const shape& /*output*/) {}
};

/// The divisor of these samples' mean. An error names the sample, as `what` and a number counted from `first`.
template <loss_function Loss>
double total_weight(const Loss& loss, std::span<const typename Loss::target> targets, const shape& output,
                    const char* what = "sample", index first = 0) {
    const index each = Loss::targets_per_sample(output);
    double total = 0;
    index sample = 0;
    try {
        for (; sample * each < std::ssize(targets); ++sample)
            total += loss.weight(targets.data() + (sample * each), output);
    } catch (const error& bad_target) {
        fail("{} {}: {}", what, first + sample, bad_target.what());
    }
    return total;
}

}  // namespace detail

/// One class for each sample. It takes logits.
struct cross_entropy {
    double label_smoothing = 0;
    std::vector<float> class_weights{};

    using target = int;
    static constexpr bool takes_logits = true;
    static constexpr bool fits(const shape& output) { return output.channels >= 2 && output.pixels() == 1; }
    static constexpr std::int64_t targets_per_sample(const shape& /*output*/) { return 1; }

    void check(const shape& output) const { formula().check(output); }
    [[nodiscard]] double weight(const int* labels, const shape& output) const {
        return formula().weight(labels, output);
    }
    double sum(const float* logits, const int* label, const shape& output, float factor, float* gradient) const {
        return formula().sum(logits, label, output, factor, gradient);
    }

    /// For kiln's own use.
    [[nodiscard]] detail::softmax_loss formula() const { return {label_smoothing, class_weights, std::nullopt}; }
};

/// One class for each pixel of the output: segmentation. It takes logits. Pixels labelled `ignore` do not count.
struct pixel_cross_entropy {
    std::optional<int> ignore{};
    double label_smoothing = 0;
    std::vector<float> class_weights{};

    using target = int;
    static constexpr bool takes_logits = true;
    static constexpr bool fits(const shape& output) { return output.channels >= 2; }
    static constexpr std::int64_t targets_per_sample(const shape& output) { return output.pixels(); }

    void check(const shape& output) const { formula().check(output); }
    [[nodiscard]] double weight(const int* labels, const shape& output) const {
        return formula().weight(labels, output);
    }
    double sum(const float* logits, const int* labels, const shape& output, float factor, float* gradient) const {
        return formula().sum(logits, labels, output, factor, gradient);
    }

    /// For kiln's own use.
    [[nodiscard]] detail::softmax_loss formula() const { return {label_smoothing, class_weights, ignore}; }
};

/// Any number of labels for each sample, each target between 0 and 1. It takes logits: the sigmoid is its own.
struct binary_cross_entropy : detail::elementwise_loss {
    static constexpr bool takes_logits = true;

    [[nodiscard]] static double weight(const float* targets, const shape& output) {
        for (detail::index i = 0; i < output.size(); ++i)
            if (!detail::is_within(targets[i], 0, 1))
                detail::fail("a target is {}, but binary_cross_entropy takes targets from 0 to 1", targets[i]);
        return static_cast<double>(output.size());
    }

    /// max(x, 0) - x t + log(1 + exp(-|x|)), which cannot overflow.
    KILN_ANYWHERE static double sum(const float* logits, const float* targets, const shape& output, float factor,
                                    float* gradient) {
        double loss = 0;
        for (detail::index i = 0; i < output.size(); ++i) {
            const float x = logits[i];
            const float small = std::exp(-std::abs(x));
            loss += std::max(x, 0.0F) - (x * targets[i]) + std::log1p(small);
            gradient[i] = factor * (((x >= 0 ? 1 : small) / (1 + small)) - targets[i]);
        }
        return loss;
    }
};

struct mean_squared_error : detail::elementwise_loss {
    static constexpr bool takes_logits = false;

    [[nodiscard]] static double weight(const float* targets, const shape& output) {
        if (!detail::all_finite(targets, output.size())) detail::fail("a target is NaN or infinite");
        return static_cast<double>(output.size());
    }

    KILN_ANYWHERE static double sum(const float* values, const float* targets, const shape& output, float factor,
                                    float* gradient) {
        double loss = 0;
        for (detail::index i = 0; i < output.size(); ++i) {
            const float miss = values[i] - targets[i];
            loss += miss * miss;
            gradient[i] = 2 * factor * miss;
        }
        return loss;
    }
};

}  // namespace kiln
