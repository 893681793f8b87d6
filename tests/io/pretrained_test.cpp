#include <kiln/io/pretrained.hpp>
#include <kiln/net.hpp>
#include <kiln/run/parameter_groups.hpp>
#include <kiln/zoo.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/fixture.hpp"

using namespace kiln;
using test::check_error;
using names = std::vector<std::string>;

namespace {

template <int Classes, int Stride = 1>
using with_head =
    network<input<3, 8, 8>, conv<4, stride<Stride>>, batchnorm<>, adaptive_avg_pool<1>, flatten, linear<Classes>>;

struct pretrained_file : test::scratch_folder {
    model<with_head<2>> old{seed{1}};
    std::filesystem::path file = folder / "old.safetensors";

    pretrained_file() {
        old.set_normalisation(normalisation::imagenet());
        old.set_preprocessing({fitting::squash});
        old.set_classes({{"cat", "dog"}, labelling::single});
        save(old, file);
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pretrained, pretrained_file)

BOOST_AUTO_TEST_CASE(the_body_is_loaded_and_the_head_is_reported) {
    const model<with_head<5>> fresh{seed{2}};
    auto net = fresh;
    const transfer_report report = load_pretrained(net, file);
    BOOST_TEST(report.loaded == (names{"0", "1"}));
    BOOST_TEST(report.fresh == names{"4"});
    BOOST_TEST(report.unused == (names{"4.bias", "4.weight"}));
    BOOST_TEST(std::ranges::equal(net.parameter<"0.weight">(), old.parameter<"0.weight">()));
    BOOST_TEST(std::ranges::equal(net.parameter<"4.weight">(), fresh.parameter<"4.weight">()));
    BOOST_CHECK(net.input_normalisation() == normalisation::imagenet() &&
                net.image_preprocessing().fit == fitting::squash);
    BOOST_CHECK(net.classes() == class_list{});
}

BOOST_AUTO_TEST_CASE(another_body_is_refused_and_changes_nothing) {
    model<with_head<5, 2>> strided{seed{2}};
    check_error([&] { load_pretrained(strided, file); }, {"another network", "stride=2x2"});
    BOOST_TEST(test::all_values(strided.state()) == test::all_values(model<with_head<5, 2>>{seed{2}}.state()));
    model<network<input<3>, linear<2>>> unlike;
    check_error([&] { load_pretrained(unlike, file); }, {"no layer that fits", "0.weight"});
}

BOOST_AUTO_TEST_CASE(timms_configuration) {
    const std::filesystem::path path = folder / "config.json";
    test::write_file(path,
                     R"({"label_names": ["a", "b"], "pretrained_cfg": {"interpolation": "bicubic", "crop_pct": 0.9,
                               "crop_mode": "center", "mean": [0.5, 0.25, 0], "std": [1, 2, 4]}})");
    const auto net = load<with_head<2>>(file, read_timm_config(path));
    BOOST_CHECK(net.input_normalisation() == normalisation({0.5F, 0.25F, 0}, {1, 2, 4}));
    BOOST_CHECK(net.image_preprocessing() == (preprocessing{fitting::crop, interpolation::cubic, 0.9}));
    BOOST_TEST(net.classes().names == (names{"a", "b"}));
    test::write_file(path, R"({"mean": [0], "std": [1], "interpolation": "lanczos"})");
    check_error([&] { read_timm_config(path); }, {"config.json", "lanczos"});
    test::write_file(path, R"({"architectures": []})");
    check_error([&] { read_timm_config(path); }, {"config.json", "mean"});
}

BOOST_AUTO_TEST_CASE(f16_and_bf16_widen_as_in_pytorch) {
    const test::fixture halves{"halves"};
    for (const std::string type : {"f16", "bf16"})
        BOOST_TEST(std::ranges::equal(halves[type], halves[type + "_widened"], [](float a, float b) {
            return std::isnan(b) ? std::isnan(a) : std::bit_cast<int>(a) == std::bit_cast<int>(b);
        }));
}

BOOST_AUTO_TEST_CASE(default_groups_are_fastais) {
    const auto starts = [](const detail::graph_view& graph) {
        const detail::parameter_groups groups{graph};
        names found;
        for (const int node : groups.starts()) found.emplace_back(graph[node].name.text);
        return found;
    };
    BOOST_TEST(starts(detail::graph_of<zoo::resnet18<>>) == (names{"layer3.0.conv1", "fc"}));
    BOOST_TEST(starts(detail::graph_of<zoo::lenet<>>) == (names{"3", "7"}));
    BOOST_TEST(starts(detail::graph_of<network<input<3>, linear<2>>>).empty());
    detail::parameter_groups groups{detail::graph_of<zoo::resnet18<>>};
    groups.start_at({"layer1", "layer4.1", "fc"});
    BOOST_TEST(groups.size() == 4);
    check_error([&] { groups.start_at({"layer"}); }, {"no layer has that name"});
    check_error([&] { groups.start_at({"fc", "layer1"}); }, {"not after"});
    check_error([&] { groups.freeze_to(4); }, {"0 to 3"});
    check_error([&] { groups.set_factors({1, 1}); }, {"2 rates", "4 groups"});
}

BOOST_AUTO_TEST_SUITE_END()
