project(
  'kiln',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=3'],
)

# Kernels are generated for one instruction set. Without this flag they would be scalar.
march = get_option('march')
kiln_dep = declare_dependency(
  include_directories: 'include',
  # Meson 1.0's dependency('openmp') does not know Clang 19.
  compile_args: ['-fopenmp'] + (march == '' ? [] : ['-march=' + march]),
  link_args: ['-fopenmp'],
  dependencies: [
    dependency('boost', version: '>=1.81', include_type: 'system'),
    dependency('fmt', version: '>=9.1', include_type: 'system'),
    dependency('libhwy', version: '>=1.0.3', include_type: 'system').partial_dependency(includes: true, compile_args: true),
    dependency('nlohmann_json', include_type: 'system'),
    dependency('zlib', include_type: 'system'),
  ],
)
meson.override_dependency('kiln', kiln_dep)
kiln_embed = files('include/kiln/io/embed.S')

# For kiln/images.hpp. Debian has OpenCV's pkg-config file only in the package that brings all its modules.
cpp = meson.get_compiler('cpp')
image_libraries = []
foreach name : ['opencv_core', 'opencv_imgcodecs', 'csv']
  image_libraries += cpp.find_library(name, required: get_option('images'), disabler: true)
endforeach
kiln_images_dep = declare_dependency(
  compile_args: ['-isystem', get_option('opencv_include')],
  dependencies: [kiln_dep, dependency('threads'), image_libraries],
)
meson.override_dependency('kiln-images', kiln_images_dep)

if get_option('examples') or get_option('tests')
  subdir('examples')
endif
if get_option('tests')
  subdir('tests')
endif
if get_option('benchmarks')
  subdir('benchmarks')
endif
