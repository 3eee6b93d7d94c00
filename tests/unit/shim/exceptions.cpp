// What call_test.c cannot do in C.
#include <exception>
#include <stdexcept>

extern "C" {
void throw_past_destructor(void *destroyed);
bool catches(void (*work)(void));
bool is_unwinding(void);
}

void throw_past_destructor(void *destroyed) {
    struct guard {
        bool *destroyed;
        ~guard() {
            *destroyed = true;
        }
    };
    [[maybe_unused]] guard held{static_cast<bool *>(destroyed)};
    throw std::runtime_error("as Halide does");
}

bool catches(void (*work)(void)) {
    try {
        work();
    } catch (const std::runtime_error &) {
        return true;
    }
    return false;
}

bool is_unwinding(void) {
    return std::uncaught_exceptions() || std::current_exception();
}
