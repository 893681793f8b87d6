project('app', 'cpp')
embed = subproject('kiln').get_variable('kiln_embed')
compile = [meson.get_compiler('cpp').cmd_array(), '-DKILN_NAME=digits_weights', '-DKILN_FILE="@INPUT0@"', '-c', '@INPUT1@']
weights = custom_target(input: ['digits.safetensors', embed], output: 'weights.o', command: [compile, '-o', '@OUTPUT@'])
executable('app', 'main.cpp', weights, dependencies: [dependency('kiln-images'), dependency('kiln-mpi')])
