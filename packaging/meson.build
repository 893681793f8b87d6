# What `meson install` puts in place: the headers, pkg-config files and a CMake package.
install_subdir('../include/kiln', install_dir: get_option('includedir'))
embed = 'kiln/io/embed.S'

# The flags that built kiln say nothing of those that will build its users.
installed_march = get_option('march')
if installed_march == 'auto'
  installed_march = meson.is_cross_build() ? '' : 'native'
endif

packages = {
  'kiln-predict': {
    'description': 'Loads and runs convolutional networks',
    'requires': ['fmt >= ' + oldest['fmt'], 'nlohmann_json'],
    'requires_private': ['libhwy >= ' + oldest['hwy']],  # its headers, but not its library
    'libraries': [boost, iconv],
    'extra_cflags': ['-std=${std}', '-O${optimization}', '${march_flag}'],
    'variables': [
      'std=c++23',
      'optimization=3',
      'march=' + (installed_march == '' ? 'none' : installed_march),
      'march_flag=' + (installed_march == '' ? '""' : '-march=${march}'),
      'embed=${includedir}' / embed,
    ],
  },
  'kiln': {
    'description': 'Declares, trains and runs convolutional networks',
    'requires': ['kiln-predict', 'zlib'],
    'libraries': openmp_flags,
    'extra_cflags': openmp_flags,
  },
}
if not is_disabler(kiln_images_dep)
  packages += {
    'kiln-images': {
      'description': 'kiln with image files',
      'requires': ['kiln'],
      'libraries': image_libraries,
      'extra_cflags': ['-I' + opencv_include],
    },
  }
endif
if not is_disabler(kiln_mpi_dep)
  packages += {'kiln-mpi': {'description': 'kiln on several machines', 'requires': ['kiln', mpi], 'extra_cflags': mpi_flags}}
endif
foreach name, package : packages
  import('pkgconfig').generate(name: name, install_dir: get_option('datadir') / 'pkgconfig', kwargs: package)
endforeach

# Meson's cmake module would need CMake at install time.
cmake_folder = get_option('datadir') / 'cmake/kiln'
up_to_prefix = '.'
foreach _ : cmake_folder.split('/')
  up_to_prefix = up_to_prefix / '..'
endforeach
cmake_values = oldest + {
  'version': meson.project_version(),
  'major': meson.project_version().split('.')[0],
  'includedir': up_to_prefix / get_option('includedir'),
  'embed': embed,
  'march': get_option('march'),
  'image_libraries': ' '.join(image_library_names),
  'mpi_flags': ' '.join(mpi_flags),
}
foreach name : ['kiln-config.cmake', 'kiln-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_folder)
endforeach
