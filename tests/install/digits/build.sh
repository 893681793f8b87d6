g++ main.cpp -o app $(pkg-config --cflags --libs kiln)
