// Runs each build of one_target.cpp that this processor can.
void on_any();
void on_avx2();
void on_avx512();

int main() {
    on_any();
    if (__builtin_cpu_supports("avx2")) on_avx2();
    if (__builtin_cpu_supports("avx512fp16")) on_avx512();
}
