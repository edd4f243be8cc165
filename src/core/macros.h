/* What kernels and other hot loops ask of the compiler and the preprocessor. */
#ifndef WEFT_CORE_MACROS_H
#define WEFT_CORE_MACROS_H

/* Bodies take their tile's shape as constant arguments: inlined and fully unrolled, their arrays
 * become registers. Under a sanitizer they stay functions, as instrumenting every copy takes six
 * times as long to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define INLINE static inline
#define UNROLL
#elif defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")
#endif

/* Hides a value's history from the compiler, which otherwise keeps a register for every address
 * that it can derive in advance, and runs out. */
#define OPAQUE(value) __asm__("" : "+r"(value))

/* Two levels, so that the arguments are expanded first. */
#define PASTE(prefix, middle, suffix) PASTE_AS_IS(prefix, middle, suffix)
#define PASTE_AS_IS(prefix, middle, suffix) prefix##middle##suffix
#define QUOTED(name) QUOTED_AS_IS(name)
#define QUOTED_AS_IS(name) #name

#endif
