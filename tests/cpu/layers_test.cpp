#include <boost/test/unit_test.hpp>

#include "support/compare.hpp"

using namespace kiln;
using test::compare_with_reference;

namespace {

using mix = conv<3, kernel<1>>;

/// The convolution in front has weights, so the layers' gradients are needed.
template <class... Layers>
void check() {
    compare_with_reference<network<input<3, 7, 10>, mix, Layers...>>();
}

using mish = activation<expr::x * expr::tanh(expr::log(1 + expr::exp(expr::x))), "mish">;

}  // namespace

BOOST_AUTO_TEST_SUITE(layers)

BOOST_AUTO_TEST_CASE(pools) {
    check<max_pool<2>>();
    check<max_pool<3, stride<2>, pad<1>>>();
    check<max_pool<3, stride<1>, width<2>>>();
    check<min_pool<3, stride<2>, ceil_mode>>();
    check<avg_pool<3, stride<2>, pad<1>, ceil_mode>>();
    check<avg_pool<2, width<4>, ceil_mode>>();
}

BOOST_AUTO_TEST_CASE(adaptive_pools) {
    check<adaptive_avg_pool<1>>();
    check<adaptive_avg_pool<3, 4>>();
    check<adaptive_max_pool<4, 13>>();
}

BOOST_AUTO_TEST_CASE(upsampling) {
    check<upsample<3>>();
    check<upsample<2, bilinear>>();
    check<upsample<1, width<3>, bilinear>>();
}

BOOST_AUTO_TEST_CASE(flatten_and_softmax) {
    check<softmax>();
    check<flatten, batchnorm<>, linear<5>, softmax>();
}

BOOST_AUTO_TEST_CASE(activations) {
    check<relu, mix, leaky_relu<0.2>, mix, sigmoid, mix, tanh_layer>();
    check<silu, mix, gelu, mix, mish>();
    check<batchnorm<>, mix, batchnorm<>, residual<identity>, relu6, residual<mix>, hardswish>();
}

BOOST_AUTO_TEST_CASE(dropout_anywhere) {
    check<dropout<0.3>, batchnorm<>, dropout<0.5>, relu, mix>();
    compare_with_reference<network<input<3, 2, 2>, dropout<>, flatten, dropout<0.1>, linear<4>>>();
}

BOOST_AUTO_TEST_CASE(branches_add_their_gradients) {
    check<residual<seq<mix, relu>>, residual<seq<mix, batchnorm<>>, seq<mix, batchnorm<>>>, relu>();
    check<residual<seq<relu, residual<max_pool<3, stride<1>, pad<1>>>>, tanh_layer>, batchnorm<>>();
    check<concat<identity, seq<mix, relu>, avg_pool<3, stride<1>, pad<1>>, identity>>();
    compare_with_reference<network<input<3, 4, 4>, concat<residual<mix>, identity>, batchnorm<>>>();
}

BOOST_AUTO_TEST_SUITE_END()
