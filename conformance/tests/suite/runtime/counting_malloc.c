// Counts the allocations that libscoria.so itself makes, and not those of the Vulkan driver beneath it.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static _Atomic uintptr_t code_start, code_bytes;
static _Atomic uint64_t count;

static int find_driver(struct dl_phdr_info *library, size_t size, void *data) {
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (strstr(library->dlpi_name, "libscoria.so") && segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            code_start = library->dlpi_addr + segment->p_vaddr;
            code_bytes = segment->p_memsz;
        }
    }
    return 0;
}

// Starts or stops counting, and returns the count since the last call.
uint64_t count_allocations(bool on) {
    code_bytes = 0;
    if (on) dl_iterate_phdr(find_driver, NULL);
    return atomic_exchange(&count, 0);
}

#define NOTE() (void)atomic_fetch_add(&count, (uintptr_t)__builtin_return_address(0) - code_start < code_bytes)

void *malloc(size_t bytes) { return NOTE(), __libc_malloc(bytes); }
void *calloc(size_t items, size_t bytes) { return NOTE(), __libc_calloc(items, bytes); }
void *realloc(void *old, size_t bytes) { return NOTE(), __libc_realloc(old, bytes); }
int posix_memalign(void **to, size_t alignment, size_t bytes) {
    return NOTE(), (*to = __libc_memalign(alignment, bytes)) ? 0 : ENOMEM;
}
