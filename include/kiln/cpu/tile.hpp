#pragma once

#include <kiln/cpu/simd.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Sums that stay in registers. Convolutions and both of their gradients are loops around `add_products`.
template <int Rows, int Columns>
struct tile {
    vec sums[Rows][Columns];

    HWY_INLINE tile() {
        KILN_UNROLL
        for (int r = 0; r < Rows; ++r) KILN_UNROLL
        for (int c = 0; c < Columns; ++c) sums[r][c] = zeros();
    }

    /// sums[r][c] += row(r) * column(c). The shorter side waits in registers while the other passes through one.
    template <class Row, class Column>
    HWY_INLINE void add_products(Row row, Column column) {
        constexpr bool holds_rows = Rows < Columns;
        constexpr int held_count = holds_rows ? Rows : Columns;
        constexpr int passing_count = holds_rows ? Columns : Rows;
        vec held[held_count];
        KILN_UNROLL
        for (int h = 0; h < held_count; ++h) held[h] = holds_rows ? row(h) : column(h);
        KILN_UNROLL
        for (int p = 0; p < passing_count; ++p) {
            const vec passing = holds_rows ? column(p) : row(p);
            KILN_UNROLL
            for (int h = 0; h < held_count; ++h) {
                vec& sum = sums[holds_rows ? h : p][holds_rows ? p : h];
                sum = hn::MulAdd(held[h], passing, sum);
            }
        }
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
