#include "support/cpu_compare.hpp"

#include <algorithm>

#include <kiln/optim/losses.hpp>
#include <kiln/run/inference_engine.hpp>
#include <kiln/run/training_engine.hpp>

#include "support/checks.hpp"
#include "support/reference.hpp"

namespace test {
namespace {

using kiln::detail::index;
using kiln::detail::model_state;

void compare_inference(const kiln::cpu::inference_programs& code, const model_state& model,
                       const std::vector<float>& images) {
    const doubles expected = reference{model}.forwards(images, false);
    for (const int threads : {1, 3}) {
        std::vector<float> outputs(expected.size());
        kiln::cpu::inference_engine{code, model, threads}.predict(images, outputs);
        BOOST_TEST(relative_error(outputs, expected) < output_tolerance);
    }
    // Each pass in shares, which an engine would not think worth it for networks this small. Scratch starts as NaN, so
    // that reading what was not written shows.
    const kiln::cpu::packed_network packed{code.general, model};
    const index output_size = model.graph().output().size();
    const int count = std::min<int>(2, static_cast<int>(std::ssize(expected) / output_size));
    kiln::detail::aligned_floats scratch{2 * packed.needs().scratch()};
    for (const int parts : {2, 3}) {
        std::fill_n(scratch.data(), scratch.size(), NAN);
        std::vector<float> outputs(static_cast<std::size_t>(count * output_size));
        for (int pass = 0; pass < code.general.plan.pass_count; ++pass)
            for (int part = parts - 1; part >= 0; --part)
                packed.run_pass(pass, {0, count, 1},
                                {images.data(),
                                 outputs.data(),
                                 scratch.data(),
                                 scratch.data() + (2 * packed.needs().maps),
                                 {part, parts}});
        BOOST_TEST(relative_error(outputs, std::span(expected).first(outputs.size())) < output_tolerance);
    }
}

/// One step under mean squared error that leaves the weights as they are. Returns the loss.
float measure_gradient(kiln::cpu::training_engine& engine, const kiln::shape& size, const float* images,
                       const std::vector<float>& targets) {
    const double factor = 1.0 / static_cast<double>(targets.size());
    const auto loss = [&](index sample, const float* output, float* gradient) {
        return kiln::mean_squared_error::sum(output, targets.data() + (sample * size.size()), size,
                                             static_cast<float>(factor), gradient);
    };
    return engine.step(images, std::ssize(targets) / size.size(), loss, factor,
                       [](const kiln::cpu::update_job& /*job*/) {});
}

void compare_training(const kiln::cpu::program& code, const model_state& start, const std::vector<float>& images,
                      const expected_step& expected) {
    for (const int threads : {1, 3, 9}) {
        BOOST_TEST_INFO_SCOPE(threads << " threads, " << code.cpu.block_samples() << " samples in a block");
        model_state model = start;
        kiln::cpu::training_engine engine{code, model, threads, 0, kiln::detail::alone,
                                          1};  // in teams, however little the work
        expected.check(measure_gradient(engine, code.graph.output(), images.data(), expected.targets()), engine, model);
    }
}

}  // namespace

probed probe_programs(const kiln::cpu::inference_programs& inference, const kiln::cpu::program& training,
                      const std::vector<float>& x) {
    const std::vector<float> one{1};
    model_state model = probe_model(training.graph, x);
    std::vector<float> output(static_cast<std::size_t>(training.graph.output().size()));
    kiln::cpu::inference_engine{inference, model, 1}.predict(one, output);
    kiln::cpu::training_engine engine{training, model, 1, 0};
    measure_gradient(engine, training.graph.output(), one.data(), std::vector<float>(output.size(), probe_target));
    return {output, {engine.gradient(probe_input).begin(), engine.gradient(probe_input).end()}};
}

void compare_programs(const kiln::cpu::inference_programs& inference,
                      std::initializer_list<kiln::cpu::program> training, std::initializer_list<int> batches) {
    const kiln::detail::graph_view& graph = inference.general.graph;
    const model_state model = random_model(graph);
    for (const int batch : batches) {
        BOOST_TEST_CONTEXT(layers_text(graph) << "; batch " << batch) {
            const std::vector<float> images = random_floats(batch * graph.input.size(), 1);
            compare_inference(inference, model, images);
            const expected_step expected{model, images};
            for (const kiln::cpu::program& code : training) compare_training(code, model, images, expected);
        }
    }
}

}  // namespace test
