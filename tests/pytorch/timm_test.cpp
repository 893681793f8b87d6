// Its argument is the folder that timm_reference.py wrote.
#include <kiln/images.hpp>
#include <kiln/predict.hpp>
#include <kiln/zoo.hpp>

#include "support/checks.hpp"
#include "support/fixture.hpp"

using namespace kiln;

BOOST_AUTO_TEST_CASE(a_pretrained_resnet_gives_timms_answers) {
    const auto& arguments = boost::unit_test::framework::master_test_suite();
    BOOST_REQUIRE_EQUAL(arguments.argc, 2);
    const std::filesystem::path folder = arguments.argv[1];
    const test::fixture expected{"expected", folder};
    const auto net = load<zoo::resnet18<>>(folder / "model.safetensors", read_timm_config(folder / "config.json"));
    std::vector<float> logits(expected["logits"].size());
    predictor{net}(expected["images"], logits);
    const double miss = test::relative_error(logits, expected["logits"]);
    fmt::print("logits: {:.2g}\n", miss);
    BOOST_TEST(miss < 1e-5);

    classifier classify{net};
    auto timms = expected["logits"].begin();
    for (const std::filesystem::path& photo : detail::folder_contents{folder / "photos"}.images) {
        const guess best = classify(photo).front();
        fmt::print("{}: class {} at {:.3f}\n", photo.filename().string(), best.label, best.probability);
        BOOST_TEST(best.label == std::max_element(timms, timms + 1000) - timms);
        timms += 1000;
    }
    BOOST_CHECK(timms == expected["logits"].end());
}
