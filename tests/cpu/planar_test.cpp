#include <boost/test/unit_test.hpp>

#include "support/compare.hpp"

using namespace kiln;

namespace {

/// Only inference has planar maps. At least `Planar` passes must have pixels in the lanes, or this would test nothing.
template <int Planar, class... Description>
void check(std::initializer_list<int> batches = {1, 3}) {
    using net = network<Description...>;
    constexpr detail::target avx2{8, 16, detail::layout::channel_lanes};
    static_assert(std::ranges::count_if(detail::inference_plan<net, avx2>.passes, &detail::pass::has_pixel_lanes) >=
                  Planar);
    test::compare_programs({cpu::compile<net, detail::layout::channel_lanes, false>(), {}}, {}, batches);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(planar)

BOOST_AUTO_TEST_CASE(widths_that_are_not_whole_vectors) {
    check<1, input<1, 13, 17>, conv<1, pad<1>>>();
    check<1, input<3, 7, 45>, conv<3, kernel<5>, pad<2>>, batchnorm<>, relu>();
    check<1, input<2, 30, 99>, conv<5, kernel<2, 4>, pad_same>, relu, batchnorm<>>();
    check<1, input<1, 3, 40>, conv<2, kernel<3>, pad<2>>>();
}

BOOST_AUTO_TEST_CASE(strides_and_dilation) {
    check<1, input<1, 41, 77>, conv<1, kernel<5>, stride<2>, pad<2>>>();
    check<1, input<2, 20, 130>, conv<3, kernel<4, 7>, stride<2, 3>, pad<1, 3>>>();
    check<1, input<1, 30, 200>, conv<2, kernel<9>, stride<4>, pad<3>>>();
    check<1, input<1, 21, 220>, conv<1, kernel<3, 9>, dilation<2, 5>, stride<1, 6>, pad<2>>>();
}

BOOST_AUTO_TEST_CASE(groups_and_depthwise) {
    check<1, input<3, 19, 50>, conv<3, depthwise, pad<1>>>();
    check<1, input<4, 9, 60>, conv<6, groups<2>, pad<1>>>();
}

BOOST_AUTO_TEST_CASE(maps_of_many_boxes) {
    check<1, input<20, 23, 611>, conv<1, pad<1>>>({2});
    check<1, input<3, 1, 30'011>, conv1d<2, kernel<9>, pad<4>>>({1});
}

BOOST_AUTO_TEST_CASE(pools) {
    check<2, input<1, 30, 70>, conv<2, pad<1>>, max_pool<3, stride<2>, pad<1>, ceil_mode>>();
    check<2, input<2, 21, 67>, min_pool<2>, avg_pool<3, stride<1>, pad<1>>>();
}

BOOST_AUTO_TEST_CASE(a_residual_adds_the_normalised_input) {
    check<2, input<3, 12, 50>, residual<seq<conv<2, pad<1>>, relu, conv<3, pad<1>>>>>();
}

BOOST_AUTO_TEST_CASE(values_change_layout_where_they_must) {
    check<2, input<1, 10, 48>, conv<2, pad<1>>, relu, concat<conv<32, pad<1>>, upsample<1>>, conv<16, kernel<1>>,
          residual<conv<16, pad<1>>>, conv<1, pad<1>>, flatten, linear<3>>();
}

BOOST_AUTO_TEST_SUITE_END()
