/* Only in the shared library. One that is opened locally, as Python's ctypes does, would not hear of the libraries
 * opened after it, since they look for __gmon_start__ in the global scope. */
#include <dlfcn.h>
#include <errno.h>

__attribute__((constructor)) static void promote(void) {
    int saved = errno;
    Dl_info self;
    if (dladdr((void *)promote, &self) && !dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL))
        dlerror();
    errno = saved;
}
