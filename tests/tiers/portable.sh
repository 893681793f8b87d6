# shellcheck shell=bash
# [NAME...] The same tests with other compilers, vectors and versions: clang, sse4, avx2, avx512, neon, newest.
need_test_packages
(($# > 0)) || set -- clang sse4 avx2 avx512 neon newest

for name in "$@"; do
    options=("$name" -Dtests=true -Dwerror=true)
    case $name in
        clang)
            configure_with_clang "${options[@]}"
            run_tests "$name" --suite library
            ;;
        sse4 | avx2 | avx512)
            declare -A levels=([sse4]=x86-64-v2 [avx2]=x86-64-v3 [avx512]=x86-64-v4)
            configure "${options[@]}" "-Dmarch=${levels[$name]}"
            if [[ $name == avx512 ]] && ! grep -qw avx512vl /proc/cpuinfo; then
                ninja -C "build/$name" -j "$(nproc)" library_tests
                echo "Compiled for AVX-512, which this processor cannot run."
            else
                run_tests "$name" --suite library
            fi
            ;;
        neon)
            dpkg --print-foreign-architectures | grep -qx arm64 || as_root dpkg --add-architecture arm64
            need_packages g++-aarch64-linux-gnu {libboost-test1.81-dev,libfmt-dev,libgomp1,libhwy-dev,zlib1g-dev}:arm64
            configure "${options[@]}" --cross-file tests/tiers/aarch64.ini
            run_tests "$name" --suite library --timeout-multiplier 10
            ;;
        newest)
            environment=$cache/newest
            command -v micromamba >/dev/null || { echo "newest needs micromamba" >&2; exit 1; }
            [[ -d $environment ]] || micromamba create --yes --prefix "$environment" --channel conda-forge \
                gxx meson ninja pkg-config libboost-devel fmt libhwy nlohmann_json zlib cli11 openmpi
            (
                set +u
                eval "$(micromamba shell activate --shell bash --prefix "$environment")"
                configure "${options[@]}" -Dimages=disabled -Donnx=disabled
                run_tests "$name"
            )
            ;;
        *) echo "there is no build called $name" >&2; exit 2 ;;
    esac
done
