#include <algorithm>
#include <thread>

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <kiln/predict.hpp>
#include <kiln/zoo.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/fixture.hpp"
#include "support/reference.hpp"

using namespace kiln;
using floats = std::vector<float>;
using bytes = std::vector<std::uint8_t>;
using test::check_error;
using test::relative_error;

static_assert(scratch_bytes<zoo::resnet18<>> < 8'000'000);

namespace {

/// Enough work in one image for threads to share it.
using wide =
    network<input<3, 40, 40>, conv<32, pad<1>>, relu, max_pool<2>, residual<conv<32, pad<1>>>, adaptive_avg_pool<2>>;

struct wide_model {
    model<wide> net{seed{1}};
    floats images = test::random_floats(7 * wide::input_shape.size(), 1);
    floats outputs = floats(7 * wide::output_shape.size());
    test::doubles expected = test::reference{net.state()}.forwards(images, false);
};

bytes picture_bytes(std::int64_t height, std::int64_t width) {
    bytes rgb;
    for (std::int64_t i = 0; i < height * width * 3; ++i) rgb.push_back(static_cast<std::uint8_t>(i * i / 7));
    return rgb;
}

/// What a network with this input is given.
template <int Channels = 3>
floats seen(const frame& picture, const preprocessing& how = {}) {
    floats image(std::size_t{Channels} * 6 * 9);
    model<network<input<Channels, 6, 9>, flatten>> net;
    net.set_preprocessing(how);
    predictor{net}(picture, image);
    return image;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(predicting)

BOOST_FIXTURE_TEST_CASE(threads_take_whole_images_and_share_the_rest, wide_model) {
    for (const int threads : {1, 2, 3, 8}) {
        std::ranges::fill(outputs, 0);
        predictor{net, {threads}}(images, outputs);
        BOOST_TEST(relative_error(outputs, expected) < 1e-5);
    }
}

BOOST_FIXTURE_TEST_CASE(many_threads_share_one_set_of_weights, wide_model) {
    const predictor predict{net, {.threads = 1}};
    const auto in = static_cast<std::size_t>(wide::input_shape.size());
    const auto out = static_cast<std::size_t>(wide::output_shape.size());
    std::vector<std::jthread> threads;
    threads.reserve(7);
    for (std::size_t i = 0; i < 7; ++i) {
        threads.emplace_back([&, i] {
            std::vector scratch(i + scratch_bytes<wide>, std::byte{0xff});  // any alignment, any content
            predict(std::span(images).subspan(i * in, in), std::span(outputs).subspan(i * out, out),
                    std::span(scratch).subspan(i));
        });
    }
    threads.clear();
    BOOST_TEST(relative_error(outputs, expected) < 1e-5);
    BOOST_TEST(test::allocations_in([&] { return predictor<wide>{predict}; }).bytes <= scratch_bytes<wide>);
    std::vector<std::byte> small(scratch_bytes<wide> - 1);
    check_error([&] { predict(images, outputs, small); }, {"scratch_bytes is " + std::to_string(scratch_bytes<wide>)});
}

BOOST_FIXTURE_TEST_CASE(one_thread_makes_no_allocation_and_no_system_call, wide_model) {
    predictor predict{net, {.threads = 1}};
    const bytes rgb = picture_bytes(50, 70);
    const bool has_seccomp = prctl(PR_GET_SECCOMP) >= 0;  // QEMU has none, which leaves the allocations to check
    const pid_t child = fork();
    if (child == 0) {
        // From here on, any system call but read, write and exit kills the process.
        const bool is_strict = prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0;
        const test::allocations made = test::allocations_in([&] {
            predict(images, outputs);
            predict(frame{rgb, 50, 70, 210, pixel_format::rgb}, std::span(outputs).first(wide::output_shape.size()));
        });
        syscall(SYS_exit, is_strict == has_seccomp && made.calls == 0 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    BOOST_TEST(status == 0);
}

BOOST_AUTO_TEST_CASE(frames_are_resized_as_by_pytorch) {
    const test::fixture expected{"frames"};
    const auto check = [&](const char* name, int height, int width, std::optional<fitting> fit,
                           const preprocessing& how = {}) {
        const bytes rgb = picture_bytes(height, width);
        BOOST_TEST(relative_error(seen({rgb, height, width, std::int64_t{3} * width, pixel_format::rgb, fit}, how),
                                  expected[name]) < 1e-6);
    };
    check("squashed", 37, 61, fitting::squash);
    check("cropped", 20, 61, fitting::crop);
    check("enlarged", 4, 5, fitting::squash);
    check("padded", 20, 61, {}, {fitting::pad});
    check("cubic", 37, 61, fitting::squash, {fitting::crop, interpolation::cubic});
    check("cubic_enlarged", 4, 5, {}, {fitting::squash, interpolation::cubic});
    check("in_pieces", 3, 2300, fitting::squash);
}

BOOST_AUTO_TEST_CASE(every_pixel_format_and_a_padded_stride) {
    const auto check = [](pixel_format format, const bytes& pixel, const floats& rgb) {
        bytes rows;
        for (int y = 0; y < 11; ++y) {
            for (int x = 0; x < 13; ++x) rows.insert(rows.end(), pixel.begin(), pixel.end());
            if (y < 10) rows.insert(rows.end(), 5, 255);
        }
        const frame picture{rows, 11, 13, (13 * std::ssize(pixel)) + 5, format};
        floats planes;
        for (const float value : rgb) planes.insert(planes.end(), 54, value);
        BOOST_TEST(relative_error(seen(picture), planes) < 1e-6);
        BOOST_TEST(relative_error(seen<1>(picture),
                                  floats(54, (0.299F * rgb[0]) + (0.587F * rgb[1]) + (0.114F * rgb[2]))) < 1e-6);
    };
    check(pixel_format::grey, {51}, {0.2F, 0.2F, 0.2F});
    check(pixel_format::grey_alpha, {51, 9}, {0.2F, 0.2F, 0.2F});
    check(pixel_format::rgb, {51, 102, 255}, {0.2F, 0.4F, 1});
    check(pixel_format::rgba, {51, 102, 255, 9}, {0.2F, 0.4F, 1});
    check(pixel_format::bgr, {51, 102, 255}, {1, 0.4F, 0.2F});
    check(pixel_format::bgra, {51, 102, 255, 9}, {1, 0.4F, 0.2F});
}

BOOST_FIXTURE_TEST_CASE(outputs_may_not_overlap_the_images, wide_model) {
    check_error([&] { predictor{net}(images, std::span(images).last(outputs.size())); }, {"overlap"});
}

BOOST_AUTO_TEST_CASE(bad_frames) {
    const bytes some(3000);
    check_error([&] { return frame{some, 0, 5, 5, pixel_format::grey}; }, {"0x5"});
    check_error([&] { return frame{some, 2, 5, 5, pixel_format::rgb}; }, {"stride is 5", "takes 15"});
    check_error([&] { return frame{some, 101, 10, 30, pixel_format::rgb}; }, {"3000 bytes", "101 rows"});
    check_error([&] { seen({some, 1, 3000, 3000, pixel_format::grey, fitting::squash}); }, {"256 times"});
}

BOOST_AUTO_TEST_SUITE_END()
