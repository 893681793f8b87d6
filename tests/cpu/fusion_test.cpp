#include <boost/test/unit_test.hpp>

#include <kiln/zoo.hpp>

#include "support/compare.hpp"

using namespace kiln;
using test::compare_with_reference;

namespace {

template <class Net>
void check_fused_and_unfused() {
    compare_with_reference<Net>();
    compare_with_reference<unfused<Net>>();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fusion)

// The batchnorms have scales of both signs and shifts that are not zero.
BOOST_AUTO_TEST_CASE(relu_then_batchnorm_before_a_padded_conv) {
    check_fused_and_unfused<network<input<3, 6, 5>, conv<10, pad<1>>, relu, batchnorm<>, conv<3, pad<1>>>>();
}

BOOST_AUTO_TEST_CASE(a_folded_batchnorm_scales_the_bias) {
    check_fused_and_unfused<network<input<3, 6, 5>, conv<10, pad<1>>, batchnorm<eps<1e-2F>, momentum<1>>, relu,
                                    conv<3, pad<1>, no_bias>, batchnorm<>>>();
}

BOOST_AUTO_TEST_CASE(chains_longer_than_a_stage) {
    compare_with_reference<
        network<input<3, 4, 5>, conv<3>, repeat<4, tanh_layer, leaky_relu<>>, batchnorm<>, batchnorm<>>>();
}

BOOST_AUTO_TEST_CASE(the_digit_networks) {
    compare_with_reference<zoo::threes<>>({19});
    compare_with_reference<zoo::digits<>>({19});
}

BOOST_AUTO_TEST_SUITE_END()
