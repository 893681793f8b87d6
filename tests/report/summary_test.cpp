#include <boost/test/unit_test.hpp>

#include <kiln/net.hpp>
#include <kiln/report/summary.hpp>

using namespace kiln;

BOOST_AUTO_TEST_CASE(the_summary_shows_shapes_parameters_and_fusion) {
    const std::string table =
        summary<network<input<1, 28, 28>, seq<conv<8, kernel<5>, stride<2>, pad<2>>, relu, batchnorm<>>,
                        named<"head", conv<20, no_bias>>, batchnorm<>, max_pool<2>>>();
    BOOST_TEST(table.substr(0, table.find("Kernels: ")) ==
               "name   layer                        output   parameters   multiply-adds  fused\n"
               "       input                       1x28x28\n"
               "0.0    conv 5x5 stride 2           8x14x14          208          39,200  conv+relu+batchnorm\n"
               "0.1    relu                        8x14x14                               |\n"
               "0.2    batchnorm                   8x14x14           16                  |\n"
               "head   conv 3x3                   20x12x12        1,440         207,360  conv+batchnorm (folded for "
               "inference)\n"
               "2      batchnorm                  20x12x12           40                  |\n"
               "3      max_pool 2x2 stride 2        20x6x6\n"
               "total                                             1,704         246,560\n");
    BOOST_TEST(table.find(cpu::instruction_set()) != std::string::npos);
}
