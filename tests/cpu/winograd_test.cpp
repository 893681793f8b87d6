#include <boost/test/unit_test.hpp>

#include "support/compare.hpp"

using namespace kiln;

namespace {

/// The tile size that the plan chooses for the first convolution.
template <class Net>
constexpr int tile_size(detail::layout layout) {
    return choose_winograd(
               convolution_of(detail::graph_of<Net>[1]), {8, 16, layout},
               layout == detail::layout::sample_lanes ? detail::weight_costs{3, 1} : detail::weight_costs{0, 1})
        .form.size;
}

template <int Size, class Input, class... Layers>
void check(std::initializer_list<int> batches = {3, 19}) {
    using net = network<Input, batchnorm<>, Layers...>;
    static_assert(tile_size<net>(detail::layout::sample_lanes) == Size &&
                  tile_size<net>(detail::layout::channel_lanes) == Size);
    test::compare_with_reference<net>(batches);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(winograd_convolution)

BOOST_AUTO_TEST_CASE(ragged_tiles_and_channels_with_batch_statistics) {
    check<4, input<27, 15, 22>, conv<38, pad<1>>, silu, batchnorm<>>();
}

BOOST_AUTO_TEST_CASE(without_padding_and_with_too_much) { check<4, input<24, 14, 9>, conv<24, pad<0, 2>, no_bias>>(); }

BOOST_AUTO_TEST_CASE(many_batches_of_tiles_and_a_residual) {
    check<4, input<24, 36, 39>, residual<conv<24, pad<1>>>, tanh_layer>({9});
}

BOOST_AUTO_TEST_CASE(a_narrow_map_takes_small_tiles) { check<2, input<64, 4, 29>, conv<64, pad<0, 1>>, batchnorm<>>(); }

BOOST_AUTO_TEST_CASE(five_by_five) { check<2, input<32, 13, 17>, conv<38, kernel<5>, pad<2, 1>>>({9}); }

BOOST_AUTO_TEST_CASE(transposed) { check<4, input<24, 10, 14>, conv_transpose<32>>(); }

BOOST_AUTO_TEST_SUITE_END()
