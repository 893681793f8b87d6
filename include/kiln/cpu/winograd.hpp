#pragma once

#include <algorithm>
#include <span>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/convolver.hpp>
#include <kiln/cpu/gather_kernel.hpp>
#include <kiln/cpu/weight_packer.hpp>
#include <kiln/cpu/winograd_transform.hpp>
#include <kiln/plan/methods.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// A convolution of stride 1 by Winograd's method, a batch of tiles at a time:
///
///     input -> [point][tile][input channel] -> products -> [point][tile][output channel] -> steps
template <detail::winograd_form Form>
class winograd final : public convolver {
  public:
    /// `multiply` is the kernel of the plan's products, with a store as its only step.
    [[gnu::cold]] winograd(const detail::convolution_plan& plan, gather_function multiply, finish_function finish)
        : conv_(plan.conv),
          plan_(plan.winograd),
          shape_(detail::plan_gather(plan_.products, plan.cpu)),
          multiply_(multiply),
          finish_(finish),
          packer_(conv_, plan.cpu),
          weights_(plan.packed_weights()),
          blank_(shape_.input_pitch) {}

    void pack(const float* weights, const float* factors, detail::share share, float* scratch) override {
        const index length = shape_.tile_weights();
        const index plane = shape_.packed_weights();
        const detail::range tiles = share.of(shape_.tiles());
        for (index number = tiles.first; number < tiles.last; ++number) {
            if (number == tiles.first || number == tiles.last - 1)
                std::fill_n(scratch, length * kernel * kernel, 0.0F);  // the last may be ragged
            packer_.pack(weights, factors, static_cast<int>(number), scratch);
            float* to = weights_.data() + (number * length);
            transform<matrices::weights>(
                {0, detail::divide_up<index>(length, lanes)},
                [=](int row, int column, index v)
                    KILN_INLINE_LAMBDA { return load(scratch + (((row * kernel) + column) * length) + (v * lanes)); },
                [=](int row, index v, const auto& values) KILN_INLINE_LAMBDA {
                    KILN_UNROLL
                    for (int column = 0; column < side; ++column)
                        store_first(values[column], length - (v * lanes),
                                    to + (((row * side) + column) * plane) + (v * lanes));
                });
        }
    }

    void run(const convolution_job& job) const override {
        const tile_grid<Form.size> grid{conv_.out};
        const work_split split{shape_, weights_.size(), 2 * conv_.in.size() * job.blocks * std::max(job.share.parts, 2),
                               job.share};
        const detail::range tiles = split.pixels.of(grid.count(job.blocks));
        const index output_pitch = shape_.cpu.pixel_floats(shape_.outputs);
        const index pad_top = conv_.pad_before(conv_.window.rows);
        const index pad_left = conv_.pad_before(conv_.window.columns);
        const padded_map input{job.input, conv_.in, shape_.input_pitch, blank_.data()};
        float* inputs = job.scratch;
        float* products = inputs + (points * plan_.input_plane);

        strip pixels{};
        pixels.tiles = split.tiles;
        pixels.tap_rows = pixels.tap_columns = 1;
        const detail::range vectors{split.tiles.first * shape_.tile,
                                    std::min<index>(split.tiles.last * shape_.tile, shape_.run_vectors())};
        int count = 0;
        for (index first = tiles.first; first < tiles.last; first += count) {
            // The last two batches share what is left.
            const index left = tiles.last - first;
            count = static_cast<int>(
                left <= plan_.batch ? left
                                    : std::min(plan_.batch, detail::round_up<index>(left / 2, shape_.tile_pixels())));
            tile_corner corners[strip::capacity];
            for (int i = 0; i < count; ++i) {
                const tile_corner at = corners[i] = grid[first + i];
                transform_square<matrices::input>(input, {at.block, at.row - pad_top, at.column - pad_left},
                                                  inputs + (i * shape_.input_pitch), plan_.input_plane);
            }
            multiply(inputs, products, {corners, static_cast<std::size_t>(count)}, pixels);
            for (int i = 0; i < count; ++i) {
                const tile_corner at = corners[i];
                finish_({products + (i * output_pitch), plan_.output_plane, vectors,
                         ((((at.block * conv_.out.height) + at.row) * conv_.out.width) + at.column) * output_pitch,
                         conv_.out.width * output_pitch,
                         static_cast<int>(std::min<index>(Form.size, conv_.out.height - at.row)),
                         static_cast<int>(std::min<index>(Form.size, conv_.out.width - at.column))},
                        job.arguments);
            }
        }
    }

  private:
    using matrices = detail::matrices_of<Form>;
    static constexpr int side = Form.side();
    static constexpr int kernel = Form.kernel;
    static constexpr int points = Form.points();

    /// A tile's last row of points counts only towards its last row of outputs, so a tile that the map's edge cuts
    /// short does without it. Likewise columns.
    void list_tiles(std::span<const tile_corner> corners, bool for_last_row, bool for_last_column,
                    strip& pixels) const {
        const index output_pitch = shape_.cpu.pixel_floats(shape_.outputs);
        pixels.size = 0;
        for (index i = 0; const tile_corner& at : corners) {
            pixels.inputs[pixels.size] = i * shape_.input_pitch;
            pixels.outputs[pixels.size] = i++ * output_pitch;
            pixels.size += static_cast<int>((!for_last_row || at.row + Form.size <= conv_.out.height) &&
                                            (!for_last_column || at.column + Form.size <= conv_.out.width));
        }
    }

    void multiply(const float* inputs, float* products, std::span<const tile_corner> corners, strip& pixels) const {
        const index plane = shape_.packed_weights();
        const index skipped = pixels.tiles.first * shape_.tile_weights();
        step_arguments store_only;
        for (int point = 0; point < points; ++point) {
            const bool has_short_tiles = conv_.out.height % Form.size != 0 || conv_.out.width % Form.size != 0;
            if (point == 0 || (has_short_tiles && (point + 1) % side < 2))
                list_tiles(corners, point / side == side - 1, point % side == side - 1, pixels);
            if (pixels.size == 0) continue;
            pixels.input = inputs + (point * plan_.input_plane);
            pixels.weights = weights_.data() + (point * plane);
            pixels.upcoming = weights_.data() + ((point + 1) % points * plane) + skipped;
            store_only.steps[0].buffer = products + (point * plan_.output_plane);
            multiply_(pixels, store_only);
        }
    }

    detail::convolution conv_;
    detail::winograd_plan plan_;
    detail::gather_shape shape_;  // of the products
    gather_function multiply_;
    finish_function finish_;
    weight_packer packer_;
    detail::aligned_floats weights_;  // [point][as the products' kernel packs them]
    detail::aligned_floats blank_;
};

}  // namespace kiln::cpu::inline KILN_ISA
