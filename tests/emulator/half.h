/* CUDA's 16-bit floats, in software. */
#ifndef NM_TESTS_EMULATOR_HALF_H
#define NM_TESTS_EMULATOR_HALF_H

#include <cmath>
#include <cstdint>
#include <cstring>

struct __half {
    uint16_t bits;
};

struct alignas(4) __half2 {
    __half x, y;
};

static inline __half __ushort_as_half(unsigned short bits)
{
    return {bits};
}

static inline unsigned short __half_as_ushort(__half value)
{
    return value.bits;
}

static inline float __half2float(__half value)
{
    uint32_t bits = (uint32_t)(value.bits & 0x7fff) << 13;
    if ((value.bits & 0x7c00) == 0x7c00)
        bits |= 0x7f800000;
    float magnitude;
    memcpy(&magnitude, &bits, sizeof bits);
    magnitude *= 0x1p112F; /* the difference of the biases; it also normalizes subnormals */
    return value.bits & 0x8000 ? -magnitude : magnitude;
}

/* Rounds to nearest, ties to even. */
static inline __half __double2half(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint16_t sign = (uint16_t)(bits >> 48 & 0x8000);
    const double magnitude = std::fabs(value);
    if (!(magnitude < 65520))
        return {(uint16_t)(sign | (std::isnan(value) ? 0x7e00 : 0x7c00))};
    if (magnitude < 0x1p-14)
        return {(uint16_t)(sign | std::lrint(magnitude * 0x1p24))};
    bits = (bits << 1 >> 1) - ((uint64_t)(1023 - 15) << 52);
    return {(uint16_t)(sign | (bits + ((uint64_t)1 << 41) - 1 + (bits >> 42 & 1)) >> 42)};
}

static inline __half __float2half_rn(float value)
{
    return __double2half(value);
}

static inline __half __float2half(float value)
{
    return __double2half(value);
}

static inline __half2 __floats2half2_rn(float low, float high)
{
    return {__double2half(low), __double2half(high)};
}

static inline __half2 __float2half2_rn(float both)
{
    return __floats2half2_rn(both, both);
}

static inline float __low2float(__half2 pair)
{
    return __half2float(pair.x);
}

static inline float __high2float(__half2 pair)
{
    return __half2float(pair.y);
}

static inline __half __hfma(__half a, __half b, __half c)
{
    return __double2half((double)__half2float(a) * __half2float(b) + __half2float(c));
}

static inline __half2 __hfma2(__half2 a, __half2 b, __half2 c)
{
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

static inline __half operator+(__half a, __half b)
{
    return __double2half((double)__half2float(a) + __half2float(b));
}

static inline __half2 operator+(__half2 a, __half2 b)
{
    return {a.x + b.x, a.y + b.y};
}

#endif
