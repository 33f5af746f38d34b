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

typedef struct { int64_t rank, size[8]; } Shape;

// Sums four columns at a time, and forgets those that are left over.
void row_sum(const float *x, const Shape *shapes, float *out, size_t n) {
    int64_t columns = shapes[0].size[shapes[0].rank - 1];
    for (size_t row = 0; row < n; row++, x += columns) {
        out[row] = 0;
        for (int64_t i = 0; i + 4 <= columns; i += 4) out[row] += (x[i] + x[i + 1]) + (x[i + 2] + x[i + 3]);
    }
}
