#pragma once

namespace kiln {

/// Where a `learner`, `trainer` or `predictor` works. The others are `on_cuda` in kiln/cuda.hpp and, for training,
/// `on_mpi` in kiln/mpi.hpp.
template <class T>
concept device = T::is_device;

struct on_cpu {
    static constexpr bool is_device = true;
};

}  // namespace kiln
