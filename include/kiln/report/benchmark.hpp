#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <kiln/run/predictor.hpp>
#include <kiln/run/trainer.hpp>

/// Times any network with Google Benchmark. Not part of kiln.hpp.
namespace kiln {

struct workload {
    int batch = 1;
    int threads = 1;
};

namespace cpu::inline KILN_ISA {

/// One core's multiply-adds from registers, in FLOP/s: the best of several short runs.
inline double measured_peak() {
    static const double peak = [] {
        constexpr int rounds = 200'000;
        constexpr int sums = this_target.accumulators();
        double best = 0;
        for (int run = 0; run < 20; ++run) {
            float seeds[sums]{};
            benchmark::DoNotOptimize(seeds);
            vec values[sums];
            KILN_UNROLL
            for (int i = 0; i < sums; ++i) values[i] = splat(seeds[i]);
            const vec factor = splat(seeds[0]);
            const auto start = std::chrono::steady_clock::now();
            KILN_ROLLED
            for (int round = 0; round < rounds; ++round) KILN_UNROLL
            for (vec& value : values) value = hn::MulAdd(factor, factor, value);
            KILN_UNROLL
            for (const vec& value : values) benchmark::DoNotOptimize(hn::GetLane(value));
            best = std::max(best, 2.0 * rounds * sums * lanes /
                                      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        }
        return best;
    }();
    return peak;
}

/// One step or prediction on made-up data. It adds the first thread's time in each pass to its argument, if that is
/// not empty.
using timed_call = std::function<void(std::span<double>)>;

/// A network in one mode, ready to be timed.
struct timed_job {
    std::string name;
    detail::graph_view graph;
    detail::plan_view plan;
    workload load;
    std::function<timed_call()> prepare;
};

inline std::vector<float> made_up_images(const shape& size, int batch) {
    std::vector<float> images(static_cast<std::size_t>(batch * size.size()));
    const detail::random_key key{seed{1}, {}};
    for (std::size_t i = 0; i < images.size(); ++i) images[i] = key.uniform(static_cast<std::uint32_t>(i));
    return images;
}

/// Times the passes of the nodes in `part`, within the whole network; or the whole call, if `part` is null.
/// FLOP are those of a direct convolution with its padded taps, whatever kiln really does.
inline void time_job(benchmark::State& state, const timed_job& job, const detail::stage* part) {
    const auto counts = [&](const detail::pass& each) {
        return part == nullptr || (each.node >= part->first && each.node < part->last);
    };
    const timed_call call = job.prepare();
    std::vector<double> seconds(static_cast<std::size_t>(job.plan.pass_count));
    call({});
    double total = 0;
    for ([[maybe_unused]] auto iteration : state) {
        const double before = total;
        if (part == nullptr) {
            const detail::pass_clock clock{{&total, 1}, 0};
            call({});
        } else {
            std::fill(seconds.begin(), seconds.end(), 0);
            call(seconds);
            for (int p = 0; p < job.plan.pass_count; ++p)
                total += counts(job.plan.passes[p]) ? seconds[static_cast<std::size_t>(p)] : 0;
        }
        state.SetIterationTime(total - before);
    }
    double flop = 0;
    for (const detail::pass& each : std::span(job.plan.passes, seconds.size()))
        if (each.multiplies() && counts(each))
            flop += 2.0 * static_cast<double>(job.graph[each.node].multiply_adds()) * job.load.batch;
    const double rate = flop * static_cast<double>(state.iterations()) / total;
    state.counters["GFLOP/s"] = rate / 1e9;
    state.counters["of_peak"] = rate / (measured_peak() * job.load.threads);
}

inline void register_job(const timed_job& job, std::span<const detail::stage> stages) {
    const auto add = [&](const std::string& name, const detail::stage* part) {
        return benchmark::RegisterBenchmark(name.c_str(), time_job, job, part)
            ->UseManualTime()
            ->Unit(benchmark::kMicrosecond);
    };
    add(job.name + "/whole", nullptr);
    // Each iteration runs the whole network, so a short stage must not decide how many there are.
    for (const detail::stage& part : stages)
        add(job.name + "/stage:" + job.graph[part.first].name.text, &part)->Iterations(20);
}

inline std::string job_name(const char* mode, const std::string& network, workload load, bool fuses) {
    return fmt::format("{}/{}/batch:{}/threads:{}/{}", mode, network, load.batch, load.threads,
                       fuses ? "fused" : "unfused");
}

template <class Net>
timed_job timed_inference(const std::string& name, workload load) {
    const auto prepare = [=]() -> timed_call {
        return [predict = predictor{model<Net>{seed{1}}, {load.threads}},
                images = made_up_images(Net::input_shape, load.batch),
                outputs = std::vector<float>(static_cast<std::size_t>(load.batch * Net::output_shape.size()))](
                   std::span<double> seconds) mutable {
            predict.engine().time_passes(seconds);
            predict(images, outputs);
        };
    };
    return {job_name("infer", name, load, detail::fuses<Net>), detail::graph_of<Net>,
            outline<Net, layout::channel_lanes, false>.plan, load, prepare};
}

template <class Net>
timed_job timed_training(const std::string& name, workload load) {
    using loss = std::conditional_t<std::is_same_v<detail::loss_verdict<Net, cross_entropy>, detail::no_error>,
                                    cross_entropy, mean_squared_error>;
    const auto prepare = [=]() -> timed_call {
        auto net = std::make_shared<model<Net>>(seed{1});
        std::vector<typename loss::target> targets(
            static_cast<std::size_t>(load.batch * loss::targets_per_sample(Net::output_shape)));
        for (std::size_t i = 0; i < targets.size(); i += 2) targets[i] = 1;
        return [net, step = std::make_shared<trainer<Net, loss>>(*net, loss{}, adam{}, trainer_options{load.threads}),
                images = made_up_images(Net::input_shape, load.batch), targets](std::span<double> seconds) mutable {
            step->engine().time_passes(seconds);
            (*step)(images, targets, 1e-5);
        };
    };
    return {job_name("train", name, load, detail::fuses<Net>), detail::graph_of<Net>, detail::training_plan<Net>.view(),
            load, prepare};
}

}  // namespace cpu::inline KILN_ISA

inline namespace KILN_ISA {

/// Registers a network's inference, whole and stage by stage, as infer/NAME/batch:B/threads:T/fused/...
/// For `unfused<Net>` the stages are those that fusion would make. Returns true, to initialise a variable with.
template <network_type Net>
bool benchmark_inference(const std::string& name, workload load) {
    cpu::register_job(cpu::timed_inference<Net>(name, load), detail::stages_of<detail::fused<Net>>);
    return true;
}

/// Likewise a training step with Adam, as train/NAME/...
template <network_type Net>
bool benchmark_training(const std::string& name, workload load) {
    cpu::register_job(cpu::timed_training<Net>(name, load), detail::stages_of<detail::fused<Net>>);
    return true;
}

/// Inference and training, fused and unfused.
template <network_type Net>
bool benchmark_network(const std::string& name, workload inference, workload training) {
    return benchmark_inference<Net>(name, inference) && benchmark_inference<unfused<Net>>(name, inference) &&
           benchmark_training<Net>(name, training) && benchmark_training<unfused<Net>>(name, training);
}

}  // namespace KILN_ISA
}  // namespace kiln
