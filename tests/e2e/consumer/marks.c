#include <hlive.h>

int main(void) {
    if (hlive_listen() || !hlive_wait(10000))
        return 1;
    hlive_mark("frame 12");
    return 0;
}
