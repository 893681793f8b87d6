// The time of single calls on one thread: the first, the 99.9th percentile and the worst.
#include <algorithm>
#include <limits>
#include <vector>

#include <kiln/report/benchmark.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;

namespace {

template <class Call>
void time_each_call(benchmark::State& state, Call call) {
    std::vector<double> seconds(static_cast<std::size_t>(state.max_iterations));
    int done = 0;
    for ([[maybe_unused]] auto iteration : state) {
        const detail::pass_clock clock{seconds, done++};
        call();
    }
    state.counters["first_us"] = 1e6 * seconds.front();
    std::sort(seconds.begin(), seconds.end());
    state.counters["median_us"] = 1e6 * seconds[seconds.size() / 2];
    state.counters["p99.9_us"] = 1e6 * seconds[(seconds.size() * 999 / 1000) - 1];
    state.counters["worst_us"] = 1e6 * seconds.back();
}

/// Random pixels from 0 to `brightest`.
template <class Net>
void from_floats(benchmark::State& state, float brightest) {
    predictor predict{model<Net>{seed{1}}, {.threads = 1}};
    std::vector<float> image = cpu::made_up_images(Net::input_shape, 1);
    for (float& value : image) value *= brightest;
    std::vector<float> logits(Net::output_shape.size());
    time_each_call(state, [&] { predict(image, logits); });
}

template <class Net>
void from_frame(benchmark::State& state, int height, int width) {
    predictor predict{model<Net>{seed{1}}, {.threads = 1}};
    std::vector<std::uint8_t> bytes;
    for (const float value : cpu::made_up_images({3, height, width}, 1))
        bytes.push_back(static_cast<std::uint8_t>(256 * value));
    std::vector<float> logits(Net::output_shape.size());
    time_each_call(state,
                   [&] { predict(frame{bytes, height, width, std::int64_t{3} * width, pixel_format::bgr}, logits); });
}

template <class Net>
bool real_time(const std::string& network, int calls, int frame_height, int frame_width) {
    const auto add = [&](const std::string& name, auto function, auto... arguments) {
        benchmark::RegisterBenchmark(("real_time/" + network + "/" + name).c_str(), function, arguments...)
            ->Iterations(calls)
            ->Unit(benchmark::kMicrosecond);
    };
    add("random", from_floats<Net>, 1.0F);
    add("black", from_floats<Net>, 0.0F);
    add("denormal", from_floats<Net>, std::numeric_limits<float>::min() / 2);
    add(fmt::format("frame_{}x{}", frame_height, frame_width), from_frame<Net>, frame_height, frame_width);
    return true;
}

const bool registered[] = {real_time<zoo::digits<>>("digits", 20'000, 480, 640),
                           real_time<zoo::mobilenet_v2<>>("mobilenet_v2", 1000, 1080, 1920)};

}  // namespace
