#pragma once

#include <kiln/net.hpp>

/// Ready-made networks. Their weights have the names of the PyTorch networks in benchmarks/networks.py; those of the
/// last three are torchvision's.
namespace kiln::zoo {
namespace parts {

template <int Channels, int Kernel = 3>
using halve = conv<Channels, kernel<Kernel>, stride<2>, pad<Kernel / 2>>;
template <int Channels>
using halve_relu = seq<halve<Channels>, relu>;
template <int Channels, int Kernel = 3>
using halve_relu_norm = seq<halve<Channels, Kernel>, relu, batchnorm<>>;

/// A padded convolution that a batchnorm will follow.
template <int Channels, int Kernel, int Stride = 1, class... Options>
using bare_conv = conv<Channels, kernel<Kernel>, stride<Stride>, pad<Kernel / 2>, no_bias, Options...>;

template <int Channels>
using vgg_stage = splice<repeat<2, bare_conv<Channels, 3>, batchnorm<>, relu>, max_pool<2>>;

template <int Channels, int Stride>
using basic_branch = splice<named<"conv1", bare_conv<Channels, 3, Stride>>, named<"bn1", batchnorm<>>, relu,
                            named<"conv2", bare_conv<Channels, 3>>, named<"bn2", batchnorm<>>>;
template <int Channels, int Stride>
using bottleneck_branch = splice<named<"conv1", bare_conv<Channels / 4, 1>>, named<"bn1", batchnorm<>>, relu,
                                 named<"conv2", bare_conv<Channels / 4, 3, Stride>>, named<"bn2", batchnorm<>>, relu,
                                 named<"conv3", bare_conv<Channels, 1>>, named<"bn3", batchnorm<>>>;
template <int Channels, int Stride>
using downsample = named<"downsample", seq<bare_conv<Channels, 1, Stride>, batchnorm<>>>;

template <template <int, int> class Branch, int Channels, int Blocks, int Stride,
          class Shortcut = downsample<Channels, Stride>>
using resnet_stage = seq<seq<residual<Branch<Channels, Stride>, Shortcut>, relu>,
                         repeat<Blocks - 1, seq<residual<Branch<Channels, 1>>, relu>>>;

template <class Input, int Classes, class Stage1, class Stage2, class Stage3, class Stage4>
using resnet =
    network<Input, named<"conv1", bare_conv<64, 7, 2>>, named<"bn1", batchnorm<>>, relu, max_pool<3, stride<2>, pad<1>>,
            named<"layer1", Stage1>, named<"layer2", Stage2>, named<"layer3", Stage3>, named<"layer4", Stage4>,
            adaptive_avg_pool<1>, flatten, named<"fc", linear<Classes>>>;

template <int Channels, int Kernel, int Stride = 1, class... Options>
using conv_norm_relu6 = seq<bare_conv<Channels, Kernel, Stride, Options...>, batchnorm<>, relu6>;

/// Widen by 6, filter each channel, narrow.
template <int Inputs, int Channels, int Stride>
using inverted_branch =
    named<"conv", seq<conv_norm_relu6<6 * Inputs, 1>, conv_norm_relu6<6 * Inputs, 3, Stride, depthwise>,
                      bare_conv<Channels, 1>, batchnorm<>>>;
template <int Inputs, int Channels, int Blocks, int Stride>
using mobile_stage = splice<seq<inverted_branch<Inputs, Channels, Stride>>,
                            repeat<Blocks - 1, seq<residual<inverted_branch<Channels, Channels, 1>>>>>;

}  // namespace parts

// clang-format off

/// Tells 3 from 7.
template <input_size Input = input<1, 28, 28>, int Classes = 2>
using threes = network<Input,
    parts::halve_relu<4>, parts::halve_relu<8>, parts::halve_relu<16>, parts::halve_relu<32>,
    parts::halve<Classes>, flatten>;

template <input_size Input = input<1, 28, 28>, int Classes = 10>
using digits = network<Input,
    parts::halve_relu_norm<8, 5>, parts::halve_relu_norm<16>, parts::halve_relu_norm<32>, parts::halve_relu_norm<64>,
    seq<parts::halve<Classes>, batchnorm<>>, flatten>;

template <input_size Input = input<1, 28, 28>, int Classes = 10>
using lenet = network<Input,
    conv<6, kernel<5>, pad<2>>, relu, max_pool<2>,
    conv<16, kernel<5>>, relu, max_pool<2>,
    flatten, linear<120>, relu, linear<84>, relu, linear<Classes>>;

template <input_size Input = input<3, 32, 32>, int Classes = 10>
using vgg_small = network<Input,
    parts::vgg_stage<32>, parts::vgg_stage<64>, parts::vgg_stage<128>,
    adaptive_avg_pool<1>, flatten, linear<Classes>>;

/// The single-tower form.
template <input_size Input = input<3, 227, 227>, int Classes = 1000>
using alexnet = network<Input,
    conv<96, kernel<11>, stride<4>>, relu, max_pool<3, stride<2>>,
    conv<256, kernel<5>, pad<2>>, relu, max_pool<3, stride<2>>,
    repeat<2, conv<384, pad<1>>, relu>,
    conv<256, pad<1>>, relu, max_pool<3, stride<2>>,
    flatten, repeat<2, dropout<>, linear<4096>, relu>, linear<Classes>>;

template <input_size Input = input<3, 224, 224>, int Classes = 1000>
using resnet18 = parts::resnet<Input, Classes,
    parts::resnet_stage<parts::basic_branch, 64, 2, 1, identity>,
    parts::resnet_stage<parts::basic_branch, 128, 2, 2>,
    parts::resnet_stage<parts::basic_branch, 256, 2, 2>,
    parts::resnet_stage<parts::basic_branch, 512, 2, 2>>;

template <input_size Input = input<3, 224, 224>, int Classes = 1000>
using resnet50 = parts::resnet<Input, Classes,
    parts::resnet_stage<parts::bottleneck_branch, 256, 3, 1>,
    parts::resnet_stage<parts::bottleneck_branch, 512, 4, 2>,
    parts::resnet_stage<parts::bottleneck_branch, 1024, 6, 2>,
    parts::resnet_stage<parts::bottleneck_branch, 2048, 3, 2>>;

template <input_size Input = input<3, 224, 224>, int Classes = 1000>
using mobilenet_v2 = network<Input,
    named<"features", seq<
        parts::conv_norm_relu6<32, 3, 2>,
        seq<named<"conv", seq<parts::conv_norm_relu6<32, 3, 1, depthwise>, parts::bare_conv<16, 1>, batchnorm<>>>>,
        parts::mobile_stage<16, 24, 2, 2>, parts::mobile_stage<24, 32, 3, 2>, parts::mobile_stage<32, 64, 4, 2>,
        parts::mobile_stage<64, 96, 3, 1>, parts::mobile_stage<96, 160, 3, 2>, parts::mobile_stage<160, 320, 1, 1>,
        parts::conv_norm_relu6<1280, 1>>>,
    adaptive_avg_pool<1>, flatten,
    named<"classifier", seq<dropout<0.2>, linear<Classes>>>>;

// clang-format on

}  // namespace kiln::zoo
