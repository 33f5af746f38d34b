// Kernels for the pages that pages.py reads: gelu in bf16 three ways, and a row scaling with a bad tile.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static float widened(uint16_t half) {
    uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint16_t rounded(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static float step(float value) { return widened(rounded(value)); }

uint16_t by_erf(uint16_t half) {
    float x = widened(half);
    return rounded(0.5f * x * (1 + erff(x * (float)M_SQRT1_2)));
}

uint16_t by_erfc(uint16_t half) {
    float x = widened(half);
    return rounded(0.5f * x * erfcf(-x * (float)M_SQRT1_2));
}

uint16_t in_steps(uint16_t half) {
    float x = widened(half);
    return rounded(step(0.5f * x) * step(1 + step(erff(step(x * (float)M_SQRT1_2)))));
}

typedef struct { int64_t rank, size[8]; } Shape;

// x / max(abs(x)), but a tenth too large in rows 8 to 15 of the last 32 columns.
void scaled(const float *x, const Shape *shapes, float *out, size_t n) {
    size_t columns = shapes[0].size[1];
    for (size_t start = 0; start < n; start += columns) {
        float largest = 0;
        for (size_t i = 0; i < columns; i++) largest = fmaxf(largest, fabsf(x[start + i]));
        for (size_t i = 0; i < columns; i++)
            out[start + i] = x[start + i] * (1 / largest) * (start / columns / 8 == 1 && i + 32 >= columns ? 1.1f : 1);
    }
}
