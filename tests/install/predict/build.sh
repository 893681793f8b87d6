g++ main.cpp -o app -MD -Wl,--no-as-needed $(pkg-config --cflags --libs kiln-predict)
