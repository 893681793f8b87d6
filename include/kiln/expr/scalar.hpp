#pragma once

#include <cmath>

#include <kiln/expr/evaluate.hpp>

namespace kiln::expr {

struct scalar_math {
    static float splat(float value) { return value; }
    static float select(bool holds, float yes, float no) { return holds ? yes : no; }
    static float zero_where(bool holds, float value) { return holds ? 0 : value; }
    static float abs(float value) { return std::fabs(value); }
    static float sqrt(float value) { return std::sqrt(value); }
    static float exp(float value) { return std::exp(value); }
    static float log(float value) { return std::log(value); }
    static float tanh(float value) { return std::tanh(value); }
    static float erf(float value) { return std::erf(value); }
};

/// f at one number.
template <expression Formula>
float value_at(const Formula& f, float argument) {
    return evaluate<scalar_math>(f, arguments<float>{argument, 1});
}

}  // namespace kiln::expr
