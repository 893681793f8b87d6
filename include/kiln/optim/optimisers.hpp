#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>

namespace kiln {

/// What may change from step to step.
struct step_settings {
    double rate = 0;
    double momentum = 0;
};

/// An optimiser turns a step's settings into a `rule`, whose `change<Math>(gradient, state)` updates one weight's
/// `state` and says what to subtract from the weight, on whatever `Math` calls a value. Before that, every weight but
/// biases and batchnorm's shrinks by rate * weight_decay, as in fastai and PyTorch's AdamW. For a GPU, `change`
/// is constexpr and the rule is plain data.
template <class T>
concept optimiser = requires(const T method, step_settings now, std::int64_t step_number) {
    { T::states } -> std::convertible_to<int>;
    { method.momentum } -> std::convertible_to<double>;
    { method.weight_decay } -> std::convertible_to<double>;
    method.check();
    method.rule_for(now, step_number);
};

namespace detail {

inline void require_fraction(const char* name, double value) {
    if (!is_finite(value) || value < 0 || value >= 1) fail("{} is {}; it must be at least 0 and below 1", name, value);
}

inline void require_rate(const char* name, double value) {
    constexpr double most = 1e6;  // so that an update cannot overflow
    if (!is_within(value, 0, most)) fail("{} is {}; it must be from 0 to {}", name, value, most);
}

}  // namespace detail

/// fastai's Adam.
struct adam {
    double momentum = 0.9;
    double square_momentum = 0.99;
    double eps = 1e-5;
    double weight_decay = 0.01;

    static constexpr int states = 2;

    struct rule {
        float keep_mean, take_mean, keep_square, take_square, square_debias, step_size, eps;

        /// rate / (1 - b1^t) * mean / (sqrt(square / (1 - b2^t)) + eps)
        template <class Math, class Value>
        constexpr Value change(Value gradient, Value (&state)[states]) const {
            auto& [mean, square] = state;
            mean = (mean * Math::splat(keep_mean)) + (gradient * Math::splat(take_mean));
            square = (square * Math::splat(keep_square)) + (gradient * Math::splat(take_square) * gradient);
            return mean * Math::splat(step_size) / (Math::sqrt(square * Math::splat(square_debias)) + Math::splat(eps));
        }
    };

    void check() const {
        detail::require_fraction("adam's square_momentum", square_momentum);
        if (detail::is_nan(eps) || static_cast<float>(eps) <= 0)
            detail::fail("adam's eps is {}; it must be above 0", eps);
    }

    /// Steps count from 1. As in fastai, the bias correction takes the current momentum.
    [[nodiscard]] rule rule_for(step_settings now, std::int64_t step_number) const {
        const auto debias = [&](double kept) { return 1 / (1 - std::pow(kept, static_cast<double>(step_number))); };
        return {static_cast<float>(now.momentum),
                static_cast<float>(1 - now.momentum),
                static_cast<float>(square_momentum),
                static_cast<float>(1 - square_momentum),
                static_cast<float>(debias(square_momentum)),
                static_cast<float>(now.rate * debias(now.momentum)),
                static_cast<float>(eps)};
    }
};

/// Stochastic gradient descent with momentum: velocity = momentum * velocity + gradient.
struct sgd {
    double momentum = 0.9;
    double weight_decay = 0;

    static constexpr int states = 1;

    struct rule {
        float momentum, rate;

        template <class Math, class Value>
        constexpr Value change(Value gradient, Value (&velocity)[states]) const {
            velocity[0] = (velocity[0] * Math::splat(momentum)) + gradient;
            return velocity[0] * Math::splat(rate);
        }
    };

    static void check() {}
    [[nodiscard]] static rule rule_for(step_settings now, std::int64_t /*step_number*/) {
        return {static_cast<float>(now.momentum), static_cast<float>(now.rate)};
    }
};

}  // namespace kiln
