#pragma once

#include <cstdint>

namespace kiln::detail {

/// While it lives, this thread treats denormal floats as zero: some processors take a hundred times longer on them.
/// The caller's mode comes back afterwards.
class flush_denormals {
  public:
    flush_denormals() { write(saved_ | flush_bits); }
    flush_denormals(const flush_denormals&) = delete;
    flush_denormals& operator=(const flush_denormals&) = delete;
    ~flush_denormals() { write(saved_); }

  private:
#if defined(__SSE2__)
    using mode = std::uint32_t;
    static constexpr mode flush_bits = 0x8040;  // MXCSR: flush to zero, denormals are zero
    static mode read() { return __builtin_ia32_stmxcsr(); }
    static void write(mode bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
    using mode = std::uint64_t;
    static constexpr mode flush_bits = mode{1} << 24U;  // FPCR.FZ
    static mode read() {
        mode bits = 0;
        asm volatile("mrs %0, fpcr" : "=r"(bits));
        return bits;
    }
    static void write(mode bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
    using mode = int;
    static constexpr mode flush_bits = 0;
    static mode read() { return 0; }
    static void write(mode /*bits*/) {}
#endif

    mode saved_ = read();
};

}  // namespace kiln::detail
