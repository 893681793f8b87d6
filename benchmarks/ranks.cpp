// ranks THREADS, under mpirun: prints the median milliseconds of a learner's step, for each network and batch.
#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include <kiln/mpi.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;

namespace {

struct stopwatch {
    std::vector<double> times;

    void after_batch(const fit_state& /*fit*/) {
        times.push_back(
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count());
    }
};

template <network_type Net>
void time_steps(const char* name, int batch, int steps, int threads) {
    const auto noise = [](int count) {
        std::vector<float> pixels(static_cast<std::size_t>(count * Net::input_shape.size()));
        std::vector<int> labels(static_cast<std::size_t>(count));
        for (std::uint32_t i = 0; float& pixel : pixels) pixel = detail::random_key{}.uniform(i++);
        for (int i = 0; int& label : labels) label = i++ % Net::output_shape.channels;
        return samples<float>{Net::input_shape, pixels, labels};
    };
    const split<samples<float>> data{noise(batch * steps), noise(1)};
    model<Net> net{seed{1}};
    learner learn{net, data, cross_entropy{}, on_mpi{}, {.batch = batch, .threads = threads, .log = nullptr}};
    std::vector<double>& times = learn.add_callback(stopwatch{}).times;
    learn.fit(1, 1e-3);
    for (std::size_t i = 0; i + 1 < times.size(); ++i) times[i] = times[i + 1] - times[i];
    std::sort(times.begin(), times.end() - 1);
    if (on_mpi::rank() == 0) fmt::print("{}, batch {}: {}\n", name, batch, times[times.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) try {
    const int threads = argc > 1 ? std::stoi(argv[1]) : 0;
    for (const int batch : {16, 64, 256}) time_steps<zoo::vgg_small<>>("vgg_small", batch, 2560 / batch, threads);
    for (const int batch : {64, 512}) time_steps<zoo::digits<>>("digits", batch, 51'200 / batch, threads);
} catch (const std::exception& cause) {
    std::fprintf(stderr, "error: %s\n", cause.what());
    return 1;
}
