// Kernels with typical mistakes, for the manual's examples.
#include <math.h>
#include <stdint.h>
#include <string.h>

// 2^k·P(r), with 2^k written straight into the exponent's bits.
float fast_exp(float x) {
    x = fminf(fmaxf(x, -88.0f), 89.0f);
    float k = rintf(x * 1.44269504f), r = x - k * 0.69314718f, power;
    uint32_t bits = (uint32_t)((int)k + 127) << 23;
    memcpy(&power, &bits, 4);
    return power * (1 + r * (1 + r * (1 / 2.0f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r / 720))))));
}

// Computes in f32, and keeps the upper half.
uint16_t exp_bf16(uint16_t x) {
    uint32_t bits = (uint32_t)x << 16;
    float value;
    memcpy(&value, &bits, 4);
    value = expf(value);
    memcpy(&bits, &value, 4);
    return bits >> 16;
}
