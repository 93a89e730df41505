/* Closes the target region that simd.h opens under Clang. setup.py appends it to every kernel. */
#if defined(__clang__) && GR_X86 > 0
#pragma clang attribute pop
#endif
