// Built once for each network: KILN_NETWORK. Its argument is the folder that `make_fixtures.py zoo` wrote.
#include <kiln/zoo.hpp>

#include "pytorch/parity.hpp"

BOOST_AUTO_TEST_CASE(matches_pytorch) {
    using net = kiln::zoo::KILN_NETWORK<>;
    const std::string name = BOOST_STRINGIZE(KILN_NETWORK);
    const auto& suite = boost::unit_test::framework::master_test_suite();
    BOOST_REQUIRE_EQUAL(suite.argc, 2);
    const std::filesystem::path folder = suite.argv[1];

    const test::parity errors = test::measure_parity<net>(name, folder);
    fmt::print("{}: outputs {:.1e}, smooth twin's gradient {:.1e}\n", name, errors.outputs, errors.gradient);
    BOOST_TEST(errors.outputs < 1e-4);
    BOOST_TEST(errors.gradient < 2e-4);
    kiln::save(kiln::load<net>(folder / (name + ".safetensors"), kiln::normalisation::none()),
               folder / (name + "_saved.safetensors"));
}
