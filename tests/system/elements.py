"""The eight types and the rules of a comparison, written again in NumPy, to hold nodemark against."""
import numpy as np

# Bytes, then bits of exponent and of mantissa.
TYPES = {"f64": (8, 11, 52), "f32": (4, 8, 23), "f16": (2, 5, 10), "bf16": (2, 8, 7), "e4m3": (1, 4, 3),
         "e5m2": (1, 5, 2), "i8": (1, 0, 0), "i32": (4, 0, 0)}
NATIVE = {"f64": "<f8", "f32": "<f4", "f16": "<f2", "i8": "i1", "i32": "<i4"}
FLOATS = [name for name, (_, exponent, _) in TYPES.items() if exponent]


def unsigned(dtype):
    return np.dtype(f"<u{TYPES[dtype][0]}")


def decode(dtype, bits):
    """The values of an array of bits, as float64."""
    if dtype in NATIVE:
        with np.errstate(invalid="ignore"):
            return bits.view(NATIVE[dtype]).astype(np.float64)
    _, exponent_bits, mantissa_bits = TYPES[dtype]
    top, steps = 2**exponent_bits - 1, 2**mantissa_bits
    exponent, mantissa = bits.astype(int) // steps & top, bits.astype(int) % steps
    values = (mantissa / steps + (exponent > 0)) * 2.0**(np.maximum(exponent, 1) - top // 2)
    if dtype == "e4m3":
        values[(exponent == top) & (mantissa == steps - 1)] = np.nan
    else:
        values[exponent == top] = np.where(mantissa[exponent == top] > 0, np.nan, np.inf)
    return np.where(bits >> (exponent_bits + mantissa_bits) > 0, -values, values)


def encode(dtype, values):
    """The bits of values that the type holds exactly."""
    if dtype in NATIVE:
        return np.array(values, NATIVE[dtype]).view(unsigned(dtype))
    table = decode(dtype, np.arange(256**TYPES[dtype][0]).astype(unsigned(dtype)))
    places = [np.argmax(np.isnan(table)) if np.isnan(value)
              else np.flatnonzero((table == value) & (np.signbit(table) == np.signbit(value)))[0]
              for value in values]
    return np.array(places, unsigned(dtype))


def random_bits(dtype, rng, count, finite=True):
    """Any bits at all, so every magnitude and subnormal numbers too."""
    bits = np.frombuffer(rng.bytes(count * TYPES[dtype][0]), unsigned(dtype)).copy()
    if finite:
        bits[~np.isfinite(decode(dtype, bits))] = 1
    return bits


def expected(dtype, result, reference, rtol=0.0, atol=0.0, derived=False, exact=False):
    """The summary that a comparison of these bits must give."""
    out, ref = decode(dtype, result), decode(dtype, reference)
    largest = float(np.abs(ref[np.isfinite(ref)]).max(initial=0))
    atol = rtol * largest if derived else atol
    finite = np.isfinite(out) & np.isfinite(ref)
    with np.errstate(all="ignore"):
        error = np.abs(out - ref)
        wrong = ~np.where(finite, error <= atol + rtol * np.abs(ref), out == ref)
    wrong |= exact & (result != reference)
    blank = bool((out == 0).all())
    worst = float(error[finite].max(initial=0))
    return {"passed": not wrong.any() and bool(not blank or (ref == 0).all()),
            "error_count": int(wrong.sum()), "nonfinite_count": int((wrong & ~finite).sum()),
            "total": len(ref), "max_error": worst if np.isfinite(worst) else None,
            "first_error_index": int(np.argmax(wrong)) if wrong.any() else None,
            "all_zero": len(out) > 0 and blank, "max_abs_reference": largest, "rtol": rtol,
            "atol": atol}
