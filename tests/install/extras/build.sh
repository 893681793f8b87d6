g++ -DKILN_NAME=digits_weights -DKILN_FILE='"digits.safetensors"' -c "$(pkg-config --variable=embed kiln-predict)" -o weights.o
g++ main.cpp weights.o -o app $(pkg-config --cflags --libs kiln-images kiln-mpi)
