#pragma once

#include <atomic>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <kiln/core/error.hpp>
#include <kiln/core/flush_denormals.hpp>
#include <kiln/core/function_ref.hpp>

namespace kiln::detail {

/// Spins briefly, then sleeps. OpenMP's own barrier spins for milliseconds, which starves the thread it waits for
/// when another program holds a core.
class barrier {
  public:
    void wait(int threads) {
        const int round = round_.load(std::memory_order_acquire);
        if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads) {
            arrived_.store(0, std::memory_order_relaxed);
            round_.store(round + 1);
            round_.notify_all();
            return;
        }
        for (int spin = 0; spin < spins; ++spin)
            if (round_.load(std::memory_order_acquire) != round) return;
        round_.wait(round);
    }

  private:
    static constexpr int spins = 200'000;  // of the order of 100 microseconds

    alignas(64) std::atomic<int> arrived_{0};
    alignas(64) std::atomic<int> round_{0};
};

inline constexpr int max_threads = 1024;

/// 0 stands for as many as OpenMP offers: all cores, unless OMP_NUM_THREADS says otherwise.
inline int resolve_threads(int threads) {
    if (threads < 0 || threads > max_threads)
        fail("threads is {}; it must be from 1 to {}, or 0 for all cores", threads, max_threads);
#ifdef _OPENMP
    return threads > 0 ? threads : omp_get_max_threads();
#else
    return threads > 0 ? threads : 1;
#endif
}

/// Calls work(phase, part) for every part of every phase; a phase ends before the next begins. Parts are logical, so
/// the result is the same however many threads OpenMP grants. `work` must not throw.
inline void run_phases(int phases, int parts, function_ref<void(int, int)> work) {
    barrier meeting;
    const auto run_thread = [&](int thread, int threads) {
        const flush_denormals flush;
        for (int phase = 0; phase < phases; ++phase) {
            if (phase > 0 && threads > 1) meeting.wait(threads);
            for (int part = thread; part < parts; part += threads) work(phase, part);
        }
    };
#ifdef _OPENMP
    if (parts > 1) {
#pragma omp parallel num_threads(parts)
        run_thread(omp_get_thread_num(), omp_get_num_threads());
        return;
    }
#endif
    run_thread(0, 1);
}

}  // namespace kiln::detail
