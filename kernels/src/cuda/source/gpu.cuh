// All that the kernels need of a GPU beyond the language. host.h has the same for the processor.

// The result of an operation, as the hardware leaves it.
template <class F> __device__ __forceinline__ F computed(F value) { return value; }

// Inline, because the header of the 16-bit types comes with the toolkit and not with NVRTC.
#define HAS_F16_CONVERSIONS
__device__ __forceinline__ float f16_to_float(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

__device__ __forceinline__ unsigned short float_to_f16(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#if __CUDA_ARCH__ >= 800
#define HAS_BF16_CONVERSION
__device__ __forceinline__ unsigned short float_to_bf16(float value) {
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

// The bytes that the launch asked for.
__device__ __forceinline__ void* shared_memory() {
    extern __shared__ double shared_words[];
    return shared_words;
}
