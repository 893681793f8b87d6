#pragma once

#include <algorithm>

#include <kiln/cpu/steps.hpp>
#include <kiln/plan/winograd.hpp>

/// The transforms around Winograd's products. They work vector by vector, so they suit both layouts.
namespace kiln::cpu::inline KILN_ISA {

/// Row `Row` of Matrix * in, from column `Column` on, without its zeros and its multiplications by one.
template <const auto& Matrix, int Row, int Column = 0, bool HasSum = false>
HWY_INLINE vec row_product(const vec* in, vec sum) {
    if constexpr (Column == Matrix.columns) {
        return sum;
    } else {
        constexpr float factor = Matrix.at[Row][Column];
        if constexpr (factor == 1) {
            sum = HasSum ? sum + in[Column] : in[Column];
        } else if constexpr (factor == -1 && HasSum) {
            sum -= in[Column];
        } else if constexpr (factor != 0) {
            sum = HasSum ? hn::MulAdd(in[Column], splat(factor), sum) : in[Column] * splat(factor);
        }
        return row_product<Matrix, Row, Column + 1, (HasSum || factor != 0)>(in, sum);
    }
}

template <const auto& Matrix, int Row = 0>
HWY_INLINE void multiply(const vec* in, vec* out) {
    if constexpr (Row < Matrix.rows) {
        out[Row] = row_product<Matrix, Row>(in, zeros());
        multiply<Matrix, Row + 1>(in, out);
    }
}

/// Matrix * square * Matrix', for each of `vectors` vectors. `read(row, column, vector)` gives the square, and
/// `write(row, vector, values)` takes each row of the result. It goes a few vectors at a time, so that it uses whole
/// cache lines and follows few streams at once.
template <const auto& Matrix, class Reader, class Writer>
HWY_INLINE void transform(detail::range vectors, Reader read, Writer write) {
    constexpr int ins = Matrix.columns;
    constexpr int outs = Matrix.rows;
    constexpr index piece = 8;
    vec half[piece][outs][ins];
    KILN_ROLLED
    for (index first = vectors.first; first < vectors.last; first += piece) {
        const index count = std::min(piece, vectors.last - first);
        KILN_ROLLED
        for (int column = 0; column < ins; ++column) {
            KILN_ROLLED
            for (index v = 0; v < count; ++v) {
                vec in[ins];
                vec out[outs];
                KILN_UNROLL
                for (int row = 0; row < ins; ++row) in[row] = read(row, column, first + v);
                multiply<Matrix>(in, out);
                KILN_UNROLL
                for (int row = 0; row < outs; ++row) half[v][row][column] = out[row];
            }
        }
        KILN_ROLLED
        for (int row = 0; row < outs; ++row) {
            KILN_ROLLED
            for (index v = 0; v < count; ++v) {
                vec out[outs];
                multiply<Matrix>(half[v][row], out);
                write(row, first + v, out);
            }
        }
    }
}

template <const auto& Matrix>
inline constexpr auto transposed = Matrix.transposed();

/// Where a tile starts in a map.
struct tile_corner {
    index block;
    index row;
    index column;
};

/// Tiles are counted as [block][row][column].
template <int Size>
struct tile_grid {
    index rows;
    index columns;

    explicit tile_grid(const shape& out)
        : rows(detail::divide_up(out.height, Size)), columns(detail::divide_up(out.width, Size)) {}
    [[nodiscard]] index count(index blocks) const { return blocks * rows * columns; }
    [[nodiscard]] tile_corner operator[](index number) const {
        return {number / (rows * columns), number / columns % rows * Size, number % columns * Size};
    }
};

/// A map that is zero beyond its edges.
struct padded_map {
    const float* values;
    shape size;
    index pitch;         // floats between pixels
    const float* blank;  // a pixel of zeros
};

/// Transforms the square of a map at `corner` into to[point * plane].
template <const auto& Matrix>
void transform_square(const padded_map& map, tile_corner corner, float* to, index plane) {
    constexpr int side = Matrix.columns;
    const float* pixels[side][side];  // [column][row]
    KILN_ROLLED
    for (int row = 0; row < side; ++row) {
        const index y = corner.row + row;
        KILN_UNROLL
        for (int column = 0; column < side; ++column) {
            const index x = corner.column + column;
            const bool is_inside = y >= 0 && y < map.size.height && x >= 0 && x < map.size.width;
            pixels[column][row] =
                is_inside ? map.values + (((((corner.block * map.size.height) + y) * map.size.width) + x) * map.pitch)
                          : map.blank;
        }
    }
    transform<Matrix>(
        {0, map.pitch / lanes},
        [&](int row, int column, index v) KILN_INLINE_LAMBDA { return load(pixels[column][row] + (v * lanes)); },
        [=](int row, index v, const auto& values) KILN_INLINE_LAMBDA {
            float* at = to + (row * Matrix.rows * plane) + (v * lanes);
            KILN_UNROLL
            for (int column = 0; column < Matrix.rows; ++column) store(values[column], at + (column * plane));
        });
}

/// One tile's products, and where its outputs go.
struct tile_products {
    const float* products;
    index plane;
    detail::range vectors;
    index output;  // the offset of its first pixel
    index row_pitch;
    int rows;  // fewer than the tile's at the map's edges
    int columns;
};

/// The last transform, fused with the steps.
template <detail::winograd_form Form, int Channels, detail::layout Layout, class Epilogue>
void finish_tile(const tile_products& shared_job, const step_arguments& arguments) {
    constexpr index pitch = target_for(Layout).pixel_floats(Channels);
    constexpr int size = Form.size;
    constexpr int side = Form.side();
    const tile_products job = shared_job;
    const Epilogue steps{arguments.steps};
    const int live_lanes = arguments.live_lanes;
    transform<detail::matrices_of<Form>::output>(
        job.vectors,
        [&](int row, int column, index v)
            KILN_INLINE_LAMBDA { return load(job.products + (((row * side) + column) * job.plane) + (v * lanes)); },
        [&](int row, index v, vec(&values)[size]) KILN_INLINE_LAMBDA {
            if (row >= job.rows) return;
            const index start = job.output + (row * job.row_pitch);
            if (HWY_LIKELY(job.columns == size)) {
                site<size, Channels, Layout> here{{}, v, row == 0, live_lanes};
                KILN_UNROLL
                for (int i = 0; i < size; ++i) here.offsets[i] = start + (i * pitch);
                return steps.forwards(values, here);
            }
            vec spilled[size];
            KILN_UNROLL
            for (int i = 0; i < size; ++i) spilled[i] = values[i];
            KILN_ROLLED
            for (int i = 0; i < job.columns; ++i) {
                vec one[1] = {spilled[i]};
                steps.forwards(one,
                               site<1, Channels, Layout>{{start + (i * pitch)}, v, row == 0 && i == 0, live_lanes});
            }
        });
    steps.end_strip(index{job.rows} * job.columns, live_lanes);
}

using finish_function = void (*)(const tile_products&, const step_arguments&);

}  // namespace kiln::cpu::inline KILN_ISA
