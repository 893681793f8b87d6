#pragma once

/// Each source file that has kernels checks, before any constructor runs, that the processor has the instructions that
/// the file was compiled for. A program that picks among such files by itself defines KILN_NO_CPU_CHECK.
#if !defined(KILN_NO_CPU_CHECK) && !defined(__CUDA_ARCH__) && \
    (defined(__x86_64__) || (defined(__aarch64__) && defined(__linux__)))

#include <cstdio>
#include <cstdlib>

#ifdef __x86_64__
#define KILN_BASELINE __attribute__((target("arch=x86-64")))
#else
#include <sys/auxv.h>
#define KILN_BASELINE __attribute__((target("arch=armv8-a")))
#endif

// A feature's macro is 1 or undefined.
#define KILN_TEXT(tokens) #tokens
#define KILN_REQUIRE(macro, name, is_there) require_extension(KILN_TEXT(macro), name, is_there)
#define KILN_REQUIRE_X86(macro, name) KILN_REQUIRE(macro, name, __builtin_cpu_supports(name))

namespace kiln::cpu {

KILN_BASELINE static void require_extension(const char* macro, const char* name, unsigned long is_there) {
    if (macro[0] != '1' || is_there != 0) return;
    // Not fprintf, which _FORTIFY_SOURCE makes an inline function of the file's own target.
    std::fputs("kiln: this program was compiled for processors with ", stderr);
    std::fputs(name, stderr);
    std::fputs(", which this one lacks. Build it on this machine, or with a lower -march.\n", stderr);
    std::_Exit(EXIT_FAILURE);
}

/// Only the extensions that compilers use unasked: a lack of AES, say, does no harm.
// NOLINTBEGIN(readability-implicit-bool-conversion): the built-in is int or bool
[[gnu::constructor(101)]] KILN_BASELINE static void check_processor() {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("sse2")) return;  // GCC 12 knows nothing of makers other than Intel and AMD
    KILN_REQUIRE_X86(__SSSE3__, "ssse3");
    KILN_REQUIRE_X86(__SSE4_2__, "sse4.2");
    KILN_REQUIRE_X86(__AVX__, "avx");
    KILN_REQUIRE_X86(__AVX2__, "avx2");
    KILN_REQUIRE_X86(__FMA__, "fma");
    KILN_REQUIRE_X86(__FMA4__, "fma4");
    KILN_REQUIRE_X86(__BMI__, "bmi");
    KILN_REQUIRE_X86(__BMI2__, "bmi2");
    KILN_REQUIRE_X86(__AVX512F__, "avx512f");
    KILN_REQUIRE_X86(__AVX512VL__, "avx512vl");
    KILN_REQUIRE_X86(__AVX512VBMI__, "avx512vbmi");
    KILN_REQUIRE_X86(__AVX512VBMI2__, "avx512vbmi2");
    KILN_REQUIRE_X86(__AVX512FP16__, "avx512fp16");
#else
    KILN_REQUIRE(__ARM_FEATURE_ATOMICS, "atomics", getauxval(AT_HWCAP) & HWCAP_ATOMICS);
    KILN_REQUIRE(__ARM_FEATURE_DOTPROD, "dotprod", getauxval(AT_HWCAP) & HWCAP_ASIMDDP);
    KILN_REQUIRE(__ARM_FEATURE_SVE, "sve", getauxval(AT_HWCAP) & HWCAP_SVE);
    KILN_REQUIRE(__ARM_FEATURE_SVE2, "sve2", getauxval(AT_HWCAP2) & HWCAP2_SVE2);
#endif
}
// NOLINTEND(readability-implicit-bool-conversion)

}  // namespace kiln::cpu

#undef KILN_REQUIRE_X86
#undef KILN_REQUIRE
#undef KILN_TEXT
#undef KILN_BASELINE
#endif
