#pragma once

#include <kiln/cpu/simd.hpp>

namespace kiln::cpu::inline KILN_ISA {

// Combine and Interleave are found through their tag, because the scalar target does not declare them.

/// Four floats from each of rows[0], rows[4], rows[8], ..., side by side.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* const* rows, index column) {
    if constexpr (hn::MaxLanes(Tag{}) == 4) {
        return hn::LoadU(tag, rows[0] + column);
    } else {
        constexpr hn::Half<Tag> half;
        return Combine(tag, load_quads(half, rows + hn::MaxLanes(half), column), load_quads(half, rows, column));
    }
}

/// Calls visit(column, v) for each column of `lanes` rows, where lane i of v is rows[i][column].
template <class Visitor, class Tag = float_tag>
HWY_INLINE void for_each_column(const float* const (&rows)[lanes], detail::range columns, Visitor visit, Tag tag = {}) {
    index column = columns.first;
    if constexpr (hn::MaxLanes(Tag{}) >= 4) {
        for (; column + 4 <= columns.last; column += 4) {
            // A 4x4 transposition within each 128 bits.
            const auto a = load_quads(tag, rows, column);
            const auto b = load_quads(tag, rows + 1, column);
            const auto c = load_quads(tag, rows + 2, column);
            const auto d = load_quads(tag, rows + 3, column);
            const auto ac_low = InterleaveLower(tag, a, c);
            const auto bd_low = InterleaveLower(tag, b, d);
            const auto ac_high = InterleaveUpper(tag, a, c);
            const auto bd_high = InterleaveUpper(tag, b, d);
            visit(column, InterleaveLower(tag, ac_low, bd_low));
            visit(column + 1, InterleaveUpper(tag, ac_low, bd_low));
            visit(column + 2, InterleaveLower(tag, ac_high, bd_high));
            visit(column + 3, InterleaveUpper(tag, ac_high, bd_high));
        }
    }
    for (; column < columns.last; ++column) {
        float gathered[lanes];
        for (int lane = 0; lane < lanes; ++lane) gathered[lane] = rows[lane][column];
        visit(column, load(gathered));
    }
}

}  // namespace kiln::cpu::inline KILN_ISA
