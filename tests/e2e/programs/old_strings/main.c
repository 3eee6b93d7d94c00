void compile_a_pipeline(void);

int main(void) {
    compile_a_pipeline();
    return 0;
}
