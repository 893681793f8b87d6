#include <string>
#include <vector>

#include <boost/hana/length.hpp>
#include <boost/test/unit_test.hpp>

#include <kiln/net/tensors.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;

namespace {

using threes = zoo::threes<>;
static_assert(threes::shape_after<0> == shape{4, 14, 14});
static_assert(threes::shape_after<1> == shape{8, 7, 7});
static_assert(threes::shape_after<2> == shape{16, 4, 4});
static_assert(threes::shape_after<"3.0"> == shape{32, 2, 2});
static_assert(threes::shape_after<4> == shape{2, 1, 1});
static_assert(threes::parameter_count == 40 + 296 + 1'168 + 4'640 + 578);
static_assert(threes::multiply_adds == (196 * 36) + (49 * 288) + (16 * 1152) + (4 * 4608) + 576);
static_assert(threes::receptive_field == size2d{63, 63});
static_assert(decltype(boost::hana::length(threes::layers))::value == 6);

// The counts are PyTorch's and torchvision's.
static_assert(zoo::digits<>::parameter_count == 30'542);
static_assert(zoo::lenet<>::parameter_count == 61'706);
static_assert(zoo::vgg_small<>::parameter_count == 288'746);
static_assert(zoo::alexnet<>::parameter_count == 62'378'344);
static_assert(zoo::resnet18<>::parameter_count == 11'689'512);
static_assert(zoo::resnet50<>::parameter_count == 25'557'032);
static_assert(zoo::mobilenet_v2<>::parameter_count == 3'504'872);
static_assert(zoo::resnet18<>::multiply_adds == 1'814'073'344);
static_assert(zoo::resnet18<>::shape_after<"layer3.0.downsample"> == shape{256, 14, 14});
static_assert(zoo::resnet18<input<1, 28, 28>, 7>::output_shape == shape{7, 1, 1});
static_assert(with_input<zoo::resnet18<>, input<3, 64, 96>>::shape_after<"layer4"> == shape{512, 2, 3});

template <class... Layers>
using on_9x12 = network<input<4, 9, 12>, Layers...>;

static_assert(on_9x12<conv<2, kernel<3, 5>, stride<2, 3>, pad<0, 1>, no_bias>>::output_shape == shape{2, 4, 4});
static_assert(on_9x12<conv<2, no_bias, kernel<3, 5>>>::parameter_count == 120);
static_assert(on_9x12<conv<2, dilation<3>>>::output_shape == shape{2, 3, 6});
static_assert(on_9x12<conv<8, depthwise, kernel<4>, pad_same>>::parameter_count == (8 * 16) + 8);
static_assert(on_9x12<conv_transpose<2, stride<2>, pad<1>>>::output_shape == shape{2, 17, 23});
static_assert(on_9x12<max_pool<2, ceil_mode>>::output_shape == shape{4, 5, 6});
static_assert(on_9x12<repeat<3, conv<4>, relu>>::receptive_field == size2d{7, 7});
static_assert(on_9x12<max_pool<2>, residual<conv<4, kernel<3, 1>, pad_same>>>::receptive_field == size2d{6, 2});
static_assert(on_9x12<conv<4, pad<1>>, adaptive_avg_pool<1>>::receptive_field == size2d{11, 14});
static_assert(network<input<1, 2, 2>, avg_pool<3, stride<3>, pad<1>, ceil_mode>>::output_shape == shape{1, 1, 1});
static_assert(network<input<2, 100>, conv1d<3, kernel<5>, pad<2>, stride<2>>>::output_shape == shape{3, 1, 50});

struct short_name : zoo::lenet<> {};
static_assert(network_type<short_name> && !network_type<relu>);
static_assert(with_input<short_name, input<3, 28, 28>>::parameter_count == 61'706 + 300);

template <class... Layers>
std::string names() {
    std::string all;
    for (const detail::node& layer : detail::graph_of<on_9x12<Layers...>>)
        if (layer.parameter_count() > 0) all += std::string(all.empty() ? "" : " ") + layer.name.text;
    return all;
}

using norm = batchnorm<>;

}  // namespace

BOOST_AUTO_TEST_CASE(layers_are_named_as_in_pytorch) {
    BOOST_TEST((names<norm, relu, seq<relu, norm, seq<norm>>, identity, norm>()) == "0 2.1 2.2.0 4");
    BOOST_TEST((names<repeat<2, norm, relu>, splice<norm, norm>, repeat<0, norm>, repeat<5, relu>, norm>()) ==
               "0 2 4 5 11");
    BOOST_TEST((names<residual<seq<norm, norm>>, norm>()) == "0.0 0.1 1");
    BOOST_TEST((names<residual<seq<norm>, seq<norm>>, norm>()) == "0.0 1.0 2");
    BOOST_TEST((names<concat<norm, identity, seq<norm>>, norm>()) == "0.0 0.2.0 1");
    BOOST_TEST((names<named<"a", norm>, named<"b", repeat<2, norm>>, named<"c", residual<seq<norm>>>, norm>()) ==
               "a b.0 b.1 c.0 3");
}
