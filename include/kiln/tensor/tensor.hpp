#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include <kiln/core/error.hpp>
#include <kiln/cpu/vector_math.hpp>
#include <kiln/expr/evaluate.hpp>

namespace kiln {
namespace cpu::inline KILN_ISA {

/// `lanes` neighbouring values of one row, from `column` on. Each leaf of a tensor expression has `at(run)`.
struct row_run {
    int channel;
    int row;
    int column;

    template <class Leaf>
    HWY_INLINE vec operator()(const Leaf& leaf) const {
        return leaf.at(*this);
    }
};

/// row[first], row[first + step], ...; zero where that is outside the row.
HWY_INLINE vec load_spaced(const float* row, int width, index first, int step) {
    if (step == 1 && first >= 0 && first + lanes <= width) return load(row + first);
    float gathered[lanes];
    for (int lane = 0; lane < lanes; ++lane, first += step)
        gathered[lane] = first >= 0 && first < width ? row[first] : 0;
    return load(gathered);
}

/// A tensor in an expression: borrowed if it has a name, and owned if it was a temporary, so that it never dangles.
template <class Stored>
struct tensor_leaf {
    using size = typename std::remove_cvref_t<Stored>::extents;
    Stored tensor;

    [[nodiscard]] HWY_INLINE vec at(const row_run& run) const {
        return load_spaced(&tensor(run.channel, run.row, 0), tensor.dimensions.width, run.column, 1);
    }
};

}  // namespace cpu::inline KILN_ISA

inline namespace KILN_ISA {

/// Floats, [channel][row][column], with their shape in the type. A value. Arithmetic on tensors is lazy: it runs as
/// one loop, with no temporary, when a tensor is made from it.
template <int Channels, int Height, int Width>
    requires(Channels > 0 && Height > 0 && Width > 0)
class tensor : expr::brings_operators {
  public:
    using extents = sized<Channels, Height, Width>;
    static constexpr shape dimensions{Channels, Height, Width};

    /// All zero.
    tensor() = default;
    explicit tensor(std::span<const float> values) {
        if (values.size() != values_.size())
            detail::fail("a {}x{}x{} tensor has {} values, not {}", Channels, Height, Width, values_.size(),
                         values.size());
        std::copy(values.begin(), values.end(), values_.begin());
    }
    tensor(std::initializer_list<float> values) : tensor(std::span(values.begin(), values.size())) {}

    /// Assignment goes through this too, so an expression may read the tensor it is assigned to.
    template <expr::expression Expression>
    tensor(const Expression& formula) {
        static_assert(expr::tensor_shapes_agree<extents, typename Expression::size>,
                      "kiln: a tensor and its expression must have the same shape. Change the tensor's size, or write "
                      "`tensor name = expression;` to deduce it.");
        evaluate(formula);
    }

    /// Not checked.
    [[nodiscard]] float& operator()(int channel, int row, int column) { return values_[offset(channel, row, column)]; }
    [[nodiscard]] const float& operator()(int channel, int row, int column) const {
        return values_[offset(channel, row, column)];
    }
    [[nodiscard]] std::span<float> values() { return values_; }
    [[nodiscard]] std::span<const float> values() const { return values_; }

    [[nodiscard]] cpu::tensor_leaf<const tensor&> as_expression() const& { return {*this}; }
    [[nodiscard]] cpu::tensor_leaf<tensor> as_expression() && { return {std::move(*this)}; }

  private:
    static std::size_t offset(int channel, int row, int column) {
        return static_cast<std::size_t>((((detail::index{channel} * Height) + row) * Width) + column);
    }

    template <class Expression>
    void evaluate(const Expression& formula) {
        for (int channel = 0; channel < Channels; ++channel)
            for (int row = 0; row < Height; ++row)
                for (int column = 0; column < Width; column += cpu::lanes) {
                    const cpu::vec results =
                        expr::evaluate<cpu::vector_math>(formula, cpu::row_run{channel, row, column});
                    cpu::store_first(results, Width - column, &(*this)(channel, row, column));
                }
    }

    std::vector<float> values_ = std::vector<float>(static_cast<std::size_t>(dimensions.size()));
};

/// `tensor edges = expression;` takes the expression's shape.
template <expr::expression Expression>
tensor(const Expression&) -> tensor<Expression::size::channels, Expression::size::height, Expression::size::width>;

}  // namespace KILN_ISA
}  // namespace kiln
