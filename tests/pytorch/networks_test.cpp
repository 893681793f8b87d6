#include <kiln/zoo.hpp>

#include "pytorch/parity.hpp"

using namespace kiln;

namespace {

template <class Net>
void check(const std::string& name) {
    const test::parity errors = test::measure_parity<Net>(name);
    BOOST_TEST(errors.outputs < 1e-5);
    BOOST_TEST(errors.gradient < 2e-5);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pytorch_networks)

BOOST_AUTO_TEST_CASE(threes) { check<zoo::threes<>>("threes"); }

BOOST_AUTO_TEST_CASE(every_kind_of_layer_and_name) {
    using block = seq<residual<splice<named<"conv1", conv<4, pad<2>, dilation<2>, groups<2>, no_bias>>,
                                      named<"bn1", batchnorm<momentum<0.3>, eps<1e-3>>>>,
                               named<"downsample", seq<conv<4, kernel<1>>>>>,
                      gelu>;
    check<network<input<3, 9, 8>, seq<conv<6, kernel<3, 2>, stride<2, 1>, pad<1, 0>>, relu, batchnorm<>>, block,
                  concat<conv<4, kernel<4>, pad_same, depthwise>, identity, seq<conv<2, kernel<1>>, tanh_layer>>,
                  max_pool<3, stride<2>, pad<1>>, conv_transpose<4, stride<2>, pad<1>, output_pad<1>, groups<2>>,
                  flatten, dropout<>, linear<5>>>("medley");
}

BOOST_AUTO_TEST_CASE(a_signal) {
    check<network<input<2, 20>, conv1d<4, kernel<5>, stride<2>, pad<1>>, batchnorm<>, relu,
                  conv1d<3, kernel<2>, dilation<3>>, flatten>>("signal");
}

BOOST_AUTO_TEST_SUITE_END()
