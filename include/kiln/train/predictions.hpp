#pragma once

#include <span>
#include <vector>

#include <kiln/optim/losses.hpp>
#include <kiln/run/inference_engine.hpp>
#include <kiln/train/batch.hpp>
#include <kiln/train/metrics.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// What a model makes of one sample.
struct prediction {
    index sample;
    std::size_t place;  // in the batch that was read
    const float* outputs;
    tally loss;
};

/// Reads these samples into `batch`, `size` at a time, and shows each one's prediction.
template <class Net, data_set Set, loss_function Loss>
[[gnu::cold]] void for_each_prediction(const detail::model_state& model, int threads, const Loss& loss, const Set& set,
                                       std::span<const index> samples, detail::batch<typename Loss::target>& batch,
                                       index size, detail::function_ref<void(const prediction&)> visit) {
    constexpr shape output = detail::graph_of<Net>.output();
    inference_engine engine{validation_program<Net>(), model, threads};
    std::vector<float> outputs;
    std::vector<float> unused_gradient(output.size());
    batch.for_each(set, samples, size, [&](std::span<const index> some) {
        outputs.resize(some.size() * output.size());
        engine.predict(batch.images(), outputs);
        for (std::size_t i = 0; i < some.size(); ++i) {
            const float* values = outputs.data() + (i * output.size());
            const double weight = loss.weight(batch.targets_of(i), output);  // first, since it checks the targets
            visit({some[i],
                   i,
                   values,
                   {loss.sum(values, batch.targets_of(i), output, 0, unused_gradient.data()), weight}});
        }
    });
}

}  // namespace kiln::cpu::inline KILN_ISA
