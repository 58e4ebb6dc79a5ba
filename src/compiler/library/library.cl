// The builtin library: one translation unit, which build.rs compiles to SPIR-V. docs/builtins.md has its contract.
//
// A file that is included more than once is a template, written in terms of WIDTH and the macros of prelude.cl.

#include "prelude.cl"
#include "device.cl"
#include "coefficients.cl"

// Narrow integers count their bits as 32-bit ones.
#define WIDTH 32
#include "integer.cl"
#undef WIDTH
#define WIDTH 8
#include "integer.cl"
#undef WIDTH
#define WIDTH 16
#include "integer.cl"
#undef WIDTH
#define WIDTH 64
#include "integer.cl"
#undef WIDTH

#define WIDTH 32
#include "real.cl"
#include "native.cl"
#undef WIDTH
#define WIDTH 64
#include "real.cl"
#undef WIDTH

#include "half_storage.cl"
#include "half.cl"
#include "convert.cl"
#include "soft_double.cl"

#include "groups.cl"
#include "copies.cl"
#include "pixels.cl"
#include "images.cl"
#include "pipes.cl"
#include "enqueue.cl"
#include "printf.cl"
#include "probe.cl"
#include "transfer.cl"
