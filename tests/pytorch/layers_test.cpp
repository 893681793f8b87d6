#include "support/checks.hpp"
#include "support/compare.hpp"
#include "support/fixture.hpp"

using namespace kiln;

namespace {

template <class Layer>
void check(const std::string& name) {
    static const test::fixture expected{"layers"};
    const test::probed actual = test::probe<3, 7, 10, Layer>(expected["x"]);
    BOOST_TEST(test::relative_error(actual.output, expected[name]) < 1e-6, name);
    BOOST_TEST(test::relative_error(actual.input_gradient, expected[name + ".gradient"]) < 1e-5, name << "'s gradient");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pytorch_layers)

BOOST_AUTO_TEST_CASE(activations_at_their_corners) {
    using expr::x;
    check<relu>("relu");
    check<relu6>("relu6");
    check<leaky_relu<>>("leaky_relu");
    check<sigmoid>("sigmoid");
    check<tanh_layer>("tanh");
    check<silu>("silu");
    check<gelu>("gelu");
    check<hardswish>("hardswish");
    check<activation<min(abs(x), max(x, 1 - x)) + max(x, 2)>>("corners");
    check<softmax>("softmax");
}

BOOST_AUTO_TEST_CASE(pools_with_ties) {
    check<max_pool<3, stride<2>, pad<1>>>("max_pool");
    check<max_pool<2, width<3>, ceil_mode>>("max_pool_ceil");
    check<min_pool<3, stride<1>>>("min_pool");
    check<avg_pool<3, stride<2>, pad<1>, ceil_mode>>("avg_pool_ceil");
    check<adaptive_avg_pool<3, 4>>("adaptive_avg_pool");
    check<adaptive_max_pool<4, 3>>("adaptive_max_pool");
}

BOOST_AUTO_TEST_CASE(upsampling) {
    check<upsample<2>>("upsample");
    check<upsample<3, bilinear>>("upsample_bilinear");
}

BOOST_AUTO_TEST_SUITE_END()
