// A Vulkan driver that hands every call to the one at DRIVER, but for those that a test has set a fault_* result for.
// It counts those calls, and barriers, in calls_*, and keeps them waiting while hold_* is set.

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

typedef void *(*Lookup)(void *owner, const char *name);
// Each function that can fail takes at most six arguments, all integers or pointers.
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
typedef int (*Call)(PARAMETERS);

#define FUNCTIONS(X) \
    X(vkAllocateMemory, 0) X(vkCreateCommandPool, 0) X(vkCreateComputePipelines, 0) X(vkQueueSubmit, 0) \
    X(vkWaitSemaphores, 1)

// A wait happens even when it is to fail, since lavapipe does not stop work as a lost device would.
#define DEFINE(name, happens) \
    atomic_int fault_##name, hold_##name, calls_##name; \
    static Call real_##name; \
    static int faulty_##name(PARAMETERS) { \
        calls_##name++; \
        while (hold_##name) usleep(1000); \
        int fault = fault_##name, result = !fault || happens ? real_##name(a, b, c, d, e, f) : 0; \
        return fault ? fault : result; \
    }
FUNCTIONS(DEFINE)

atomic_int calls_vkCmdPipelineBarrier;
static void (*real_vkCmdPipelineBarrier)(PARAMETERS, uint32_t, void *, uint32_t, void *);
static void faulty_vkCmdPipelineBarrier(PARAMETERS, uint32_t g, void *h, uint32_t i, void *j) {
    calls_vkCmdPipelineBarrier++;
    real_vkCmdPipelineBarrier(a, b, c, d, e, f, g, h, i, j);
}

static Lookup real_device_lookup;

static void *exported(const char *name) { return dlsym(dlopen(DRIVER, RTLD_NOW), name); }

static void *device_lookup(void *device, const char *wanted) {
    void *real = real_device_lookup(device, wanted);
#define REPLACE(name, happens) \
    if (real && !strcmp(wanted, #name)) return real_##name = real, faulty_##name;
    FUNCTIONS(REPLACE)
    REPLACE(vkCmdPipelineBarrier, 1)
    return strcmp(wanted, "vkGetDeviceProcAddr") ? real : device_lookup;
}

void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    void *real = ((Lookup)exported("vk_icdGetInstanceProcAddr"))(instance, name);
    if (!real || strcmp(name, "vkGetDeviceProcAddr")) return real;
    real_device_lookup = real;
    return device_lookup;
}

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((int (*)(uint32_t *))exported("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}
