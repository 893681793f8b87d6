#pragma once

#include <algorithm>
#include <atomic>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <kiln/core/crowding.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/float_mode.hpp>
#include <kiln/core/function_ref.hpp>
#include <kiln/core/pass_clock.hpp>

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
        // `wait` may see the change inside the standard library's binary, where ThreadSanitizer cannot follow.
        while (round_.load(std::memory_order_acquire) == round) round_.wait(round);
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
/// the result is the same however many threads run them: no more than there are cores, and fewer while other programs
/// crowd those. `work` must not throw.
inline void run_phases(int phases, int parts, function_ref<void(int, int)> work) {
    barrier meeting;
    const auto run_thread = [&](int thread, int threads) {
        const kernel_float_mode mode;
        double worked = 0;
        for (int phase = 0; phase < phases; ++phase) {
            if (phase > 0 && threads > 1) meeting.wait(threads);
            const pass_clock clock{{&worked, parts > 1 ? 1U : 0U}, 0};
            for (int part = thread; part < parts; part += threads) work(phase, part);
        }
        return worked;
    };
#ifdef _OPENMP
    if (parts > 1) {
        static const int cores = omp_get_num_procs();
        thread_local crowding crowd;
        const int threads = crowd.threads(std::min(parts, cores));
        double seconds = 0;
        double worked = 0;
        {
            const pass_clock clock{{&seconds, 1}, 0};
#pragma omp parallel num_threads(threads) reduction(+ : worked)
            worked += run_thread(omp_get_thread_num(), omp_get_num_threads());
        }
        crowd.record(threads, seconds, worked);
        return;
    }
#endif
    run_thread(0, 1);
}

}  // namespace kiln::detail
