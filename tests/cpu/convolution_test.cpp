#include <boost/test/unit_test.hpp>

#include "support/compare.hpp"

using namespace kiln;
using test::compare_with_reference;

namespace {

/// The batchnorm in front has weights, so the layer's input gradient is needed too.
template <class Input, class Layer>
void check(std::initializer_list<int> batches = {3, 37}) {
    compare_with_reference<network<Input, batchnorm<>, Layer>>(batches);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(convolution)

BOOST_AUTO_TEST_CASE(awkward_channel_counts) {
    check<input<1, 7, 5>, conv<3, pad<1>>>({1, 2, 8, 13, 16, 101});
    check<input<3, 6, 9>, conv<10, pad<1>>>();
    check<input<10, 5, 4>, conv<17, pad<1>, no_bias>>();
    check<input<17, 4, 7>, conv<1>>();
    check<input<17, 3, 3>, conv<50, kernel<1>>>();
}

BOOST_AUTO_TEST_CASE(strides_that_leave_a_remainder) {
    check<input<3, 6, 6>, conv<10, stride<2>>>();
    check<input<3, 11, 14>, conv<17, kernel<5, 2>, stride<3, 4>, pad<2, 1>>>();
    check<input<10, 9, 8>, conv<3, kernel<1>, stride<2>>>();
    check<input<1, 23, 21>, conv<10, kernel<11>, stride<4>, pad<3>>>();
}

BOOST_AUTO_TEST_CASE(kernels_larger_than_the_map) {
    check<input<3, 2, 1>, conv<10, kernel<7>, pad<3>>>();
    check<input<10, 1, 1>, conv<17, pad<2>>>();
}

BOOST_AUTO_TEST_CASE(maps_of_many_strips_and_bands) {
    check<input<3, 40, 70>, conv<10, pad<1>>>({9});
    check<input<3, 1, 2000>, conv1d<3, kernel<5>, stride<2>, pad<2>>>({9});
}

BOOST_AUTO_TEST_CASE(weights_of_many_panels) { check<input<130, 3, 2>, conv<70, pad<1>>>({17}); }

BOOST_AUTO_TEST_CASE(dilation_and_same_padding) {
    check<input<3, 9, 11>, conv<10, dilation<2, 3>, pad<2>>>();
    check<input<3, 13, 12>, conv<4, dilation<2, 4>, stride<2, 6>, pad<1>>>();
    check<input<3, 6, 5>, conv<3, kernel<4, 2>, pad_same>>();
}

BOOST_AUTO_TEST_CASE(groups_and_depthwise) {
    check<input<2, 2, 2>, conv<32, groups<2>, pad<1>>>();
    check<input<6, 5, 6>, conv<9, groups<3>, stride<2>>>();
    check<input<6, 4, 3>, conv<38, groups<2>, pad<1>>>();
    check<input<17, 7, 6>, conv<17, depthwise, stride<2>, pad<1>>>();
    check<input<3, 5, 5>, conv<6, depthwise, kernel<5>, pad<2>>>();
}

BOOST_AUTO_TEST_CASE(transposed) {
    check<input<10, 4, 3>, conv_transpose<3, kernel<2>, stride<2>>>();
    check<input<3, 3, 5>, conv_transpose<17, stride<2, 3>, pad<1>, output_pad<1, 2>>>();
    check<input<4, 3, 3>, conv_transpose<6, kernel<2>, stride<3>, groups<2>, dilation<2>>>();
}

BOOST_AUTO_TEST_CASE(transposed_on_one_pixel) { check<input<100>, conv_transpose<128, kernel<1>>>({5}); }

BOOST_AUTO_TEST_CASE(dense) { check<input<17>, linear<10>>({5, 64}); }

BOOST_AUTO_TEST_CASE(large_dense_layers_after_a_relu) {
    compare_with_reference<network<input<37>, relu, linear<1100>, batchnorm<>, relu, linear<67>>>({5, 29});
}

BOOST_AUTO_TEST_SUITE_END()
