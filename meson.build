project(
  'kiln',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.12.0',
  # A subproject's own defaults would hide the parent's settings, which the flags below depend on.
  default_options: meson.is_subproject() ? [] : [
    'cpp_std=c++23', 'cuda_std=c++20', 'buildtype=release', 'warning_level=3', 'pkgconfig.relocatable=true',
  ],
)
cpp = meson.get_compiler('cpp')

# nvcc 13 and Debian's cross compilers stop short of GCC 16 and Clang 22.
oldest = {'gcc': '16', 'clang': '22', 'boost': '1.81', 'fmt': '9.1', 'hwy': '1.0.3'}
if cpp.version().version_compare('<' + oldest.get(cpp.get_id(), '0')) and not (meson.is_cross_build() or get_option('cuda').enabled())
  error('kiln needs GCC @0@ or Clang @1@, but this is @2@ @3@. Set CXX; conda-forge has them.'.format(
    oldest['gcc'], oldest['clang'], cpp.get_id(), cpp.version()))
endif

# A dependency's flags override the build's own, so kiln passes only what the build has not chosen.
chosen = ' ' + ' '.join(get_option('cpp_args') + cpp.cmd_array())

standard = get_option('cpp_std')
std_flags = [standard.startswith('gnu') ? '-std=gnu++23' : '-std=c++23']
foreach recent : ['++23', '++2b', '++26', '++2c']
  if standard.endswith(recent) or chosen.contains(' -std=c' + recent) or chosen.contains(' -std=gnu' + recent)
    std_flags = []
  endif
endforeach

# Meson's default is -O0, and nothing tells that from a debug build that was asked for.
is_unoptimised = get_option('optimization') in ['0', 'plain'] and not chosen.contains(' -O')
is_unoptimised = is_unoptimised and meson.is_subproject() and get_option('optimize')
if is_unoptimised
  message('Targets that use kiln get -O3. To debug them, set -Dkiln:optimize=false.')
endif

# Kernels are generated for one instruction set. Without -march they would be scalar on x86.
march = get_option('march')
if march == 'auto' and (meson.is_cross_build() or chosen.contains(' -march=') or chosen.contains(' -mcpu='))
  message('kiln passes no -march, so the compiler and its flags decide which vectors the kernels use.')
  march = ''
elif march == 'auto'
  march = 'native'
endif
march_flags = march == '' ? [] : ['-march=' + march]

# For kiln/predict.hpp.
boost = dependency('boost', version: '>=' + oldest['boost'], required: false)
if not boost.found()  # Meson overlooks Boost's headers unless one of its compiled libraries is there too
  boost_release = '#include <boost/version.hpp>\nstatic_assert(BOOST_VERSION >= @0@00);'.format(oldest['boost'].replace('.', '0'))
  assert(cpp.compiles(boost_release, name: 'Boost'), 'kiln needs the headers of Boost @0@ or later'.format(oldest['boost']))
  boost = declare_dependency()
endif
highway = dependency('libhwy', version: '>=' + oldest['hwy'], include_type: 'system')
iconv = dependency('iconv')  # in the C library, unless GNU's libiconv is installed, as under conda
predict_headers = declare_dependency(
  include_directories: 'include',
  dependencies: [
    boost.as_system(),
    dependency('fmt', version: '>=' + oldest['fmt'], include_type: 'system'),
    highway.partial_dependency(includes: true, compile_args: true),
    dependency('nlohmann_json', include_type: 'system'),
    iconv,
  ],
)
kiln_predict_dep = declare_dependency(
  compile_args: std_flags + (is_unoptimised ? ['-O3'] : []) + march_flags,
  dependencies: predict_headers,
)
meson.override_dependency('kiln-predict', kiln_predict_dep)
kiln_embed = files('include/kiln/io/embed.S')

# For kiln/kiln.hpp. nvcc and the installed files need OpenMP as a flag.
openmp_flags = ['-fopenmp']
cpu_flags = openmp_flags + march_flags
builds_programs = get_option('examples') or get_option('tests') or get_option('benchmarks')
zlib = dependency('zlib', include_type: 'system', required: builds_programs, allow_fallback: true)
kiln_headers = declare_dependency(link_args: openmp_flags, dependencies: [predict_headers, zlib])
kiln_dep = declare_dependency(compile_args: openmp_flags, dependencies: [kiln_predict_dep, kiln_headers])
if zlib.found()
  meson.override_dependency('kiln', kiln_dep)
endif

# For kiln/images.hpp. Debian has OpenCV's pkg-config file only in the package that brings all its modules.
opencv_include = get_option('opencv_include')
if opencv_include == ''
  opencv = dependency('opencv5', 'opencv4', method: 'pkg-config', required: false)
  opencv_include = opencv.found() ? opencv.get_variable('includedir') : '/usr/include/opencv4'
endif
image_library_names = ['opencv_core', 'opencv_imgcodecs', 'csv']
image_libraries = [dependency('threads')]
foreach name : image_library_names
  image_libraries += cpp.find_library(name, required: get_option('images'), disabler: true)
endforeach
image_deps = declare_dependency(compile_args: ['-isystem' + opencv_include], dependencies: image_libraries)
kiln_images_dep = declare_dependency(dependencies: [kiln_dep, image_deps])
meson.override_dependency('kiln-images', kiln_images_dep)

# For kiln/mpi.hpp. Meson's dependency('mpi') needs a C compiler, or else brings the C++ bindings.
mpi = dependency('ompi-c', 'mpich', method: 'pkg-config', required: get_option('mpi'), disabler: true)
mpi_flags = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']
kiln_mpi_dep = declare_dependency(compile_args: mpi_flags, dependencies: [kiln_dep, mpi.as_system()])
meson.override_dependency('kiln-mpi', kiln_mpi_dep)

# For kiln/cuda.hpp, in .cu files. nvcc 13.0 stops at C++20, and so do the headers that it may see.
has_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
has_cuda = has_cuda and meson.get_compiler('cuda').compiles('#include <cudnn.h>', name: 'cuDNN', no_builtin_args: true)
assert(has_cuda or not get_option('cuda').enabled(), 'kiln/cuda.hpp needs cuDNN where nvcc finds it')
if has_cuda
  # Without a cuda_std, Meson hands cpp_std to nvcc.
  assert(get_option('cuda_std') != 'none' or not (standard.endswith('23') or standard.endswith('26')), 'kiln/cuda.hpp needs cuda_std=c++20')
  # nvcc links through its own host compiler, whose standard library may be too old for the program's .cpp files.
  standard_library = run_command(cpp, '-print-file-name=libstdc++.so', check: true).stdout().strip()
  kiln_cuda_dep = declare_dependency(
    compile_args: [
      '--expt-relaxed-constexpr', '-DFMT_USE_CONSTEXPR=1', '-arch=' + get_option('gpu_arch'),
      '-Xcompiler=' + ','.join(cpu_flags),
    ] + (get_option('cuda_std') == 'c++20' ? [] : ['-std=c++20']),
    link_args: ['-lcudnn', '-lcublas', '-L' + import('fs').parent(standard_library)],
    dependencies: kiln_headers,
  )
  meson.override_dependency('kiln-cuda', kiln_cuda_dep)
  if is_unoptimised
    warning('kiln cannot optimise .cu files by itself: set buildtype=release')
  endif
  # nvcc's own output is not pedantic C++.
  cuda_options = ['warning_level=2']
  include_source = files('examples/support/include_source.in')
endif

if not meson.is_subproject()
  subdir('packaging')
endif
if get_option('examples') or get_option('tests')
  subdir('examples')
endif
if get_option('tests')
  subdir('tests')
  subdir('tests/install')
  if has_cuda
    subdir('tests/gpu')
  endif
endif
if get_option('benchmarks')
  subdir('benchmarks')
endif
