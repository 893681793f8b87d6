#pragma once

#include <cstdint>

namespace kiln::detail {

/// While it lives, this thread rounds to nearest, traps nothing (unused lanes may hold anything), and treats denormal
/// floats as zero: some processors take a hundred times longer on them. The caller's mode comes back afterwards.
class kernel_float_mode {
  public:
    kernel_float_mode() { write((saved_ & status_flags) | for_kernels); }
    kernel_float_mode(const kernel_float_mode&) = delete;
    kernel_float_mode& operator=(const kernel_float_mode&) = delete;
    ~kernel_float_mode() { write(saved_); }

  private:
#ifdef __SSE2__
    using mode = std::uint32_t;
    static constexpr mode for_kernels = 0x9fc0;  // MXCSR: flush to zero, all exceptions masked, denormals are zero
    static constexpr mode status_flags = 0x3f;
    static mode read() { return __builtin_ia32_stmxcsr(); }
    static void write(mode bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
    using mode = std::uint64_t;
    static constexpr mode for_kernels = mode{1} << 24U;  // FPCR.FZ
    static constexpr mode status_flags = 0;
    static mode read() {
        mode bits = 0;
        asm volatile("mrs %0, fpcr" : "=r"(bits));
        return bits;
    }
    static void write(mode bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
    using mode = int;
    static constexpr mode for_kernels = 0;
    static constexpr mode status_flags = 0;
    static mode read() { return 0; }
    static void write(mode /*bits*/) {}
#endif

    mode saved_ = read();
};

}  // namespace kiln::detail
