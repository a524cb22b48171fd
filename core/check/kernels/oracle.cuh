// The reference's arithmetic on numbers that carry a bound on a right kernel's error.
// docs/contract.md has the rules. Follows wire.h and team.cuh.
namespace ako_maths
{

constexpr double ako_u = 0x1p-24;
constexpr double ako_smallest_normal = 0x1p-126;

// An infinite value is exact. A NaN value or an infinite error admits any result.
struct ako_real {
    double value;
    double drift; // from fp32 arithmetic, which may lean one way
    double noise; // from rounding to a narrower type, which may not

    ako_real() = default;
    AKO_INLINE ako_real(double exact, double drift_bound, double noise_bound)
        : value(exact), drift(drift_bound), noise(noise_bound)
    {
    }
    // A kernel holds a plain number as an fp32.
    template <class Plain, class = decltype(static_cast<double>(Plain()))>
    AKO_INLINE ako_real(Plain plain) : value((double)plain), noise(0)
    {
        drift = (double)(float)value == value ? 0 : ako_u * ::fabs(value);
    }
    AKO_INLINE double error() const { return drift + noise; }
};

AKO_INLINE double ako_value_of(const ako_real &x)
{
    return x.value;
}

// Adds one operation's own error, `units` of u, to what its operands passed on.
AKO_INLINE ako_real ako_finish(double value, double drift, double noise, double units)
{
    double size = ::fabs(value);
    if (!ako_is_finite(value))
        return {value, 0, 0};
    if (!(drift + noise < ako_infinity()))
        return {value, ako_infinity(), 0};
    bool flushes = size < ako_smallest_normal && (size > 0 || units > 1);
    return {value, drift + units * ako_u * size + (flushes ? ako_smallest_normal : 0), noise};
}

// Whether it is zero or a normal fp32. Bits say so faster than two conversions.
AKO_INLINE bool ako_is_plain_fp32(double value)
{
    long long bits = __double_as_longlong(value);
    unsigned low = (unsigned)bits, high = (unsigned)(bits >> 32) << 1;
    return low << 3 == 0 && (high - (897u << 21) < 254u << 21 || (high | low) == 0);
}

// A correctly rounded operation adds nothing when exact operands give a result that fits.
AKO_INLINE ako_real ako_finish_rounded(double value, double drift, double noise)
{
    if (drift + noise != 0)
        return ako_finish(value, drift, noise, 1);
    if (ako_is_plain_fp32(value))
        return {value, 0, 0};
    return ako_finish(value, 0, 0, (double)(float)value == value ? 0 : 1);
}

AKO_INLINE ako_real ako_loaded(float value)
{
    return {value, 0, 0};
}

// A function's result, when its argument's error can move it by `moved`.
AKO_INLINE ako_real ako_finish_function(const ako_real &x, double value, double moved, double units)
{
    // At a pole that the argument only may be on, the result is anything but exact.
    if (::fabs(value) == ako_infinity() && x.error() > 0 && ::fabs(x.value) <= 1)
        return {0, ako_infinity(), 0};
    double noisy = x.noise > 0 ? x.noise / x.error() : 0;
    return ako_finish(value, moved * (1 - noisy), moved * noisy, units);
}

AKO_INLINE ako_real operator+(const ako_real &a)
{
    return a;
}

AKO_INLINE ako_real operator-(const ako_real &a)
{
    return {-a.value, a.drift, a.noise};
}

AKO_INLINE ako_real operator+(const ako_real &a, const ako_real &b)
{
    return ako_finish_rounded(a.value + b.value, a.drift + b.drift, a.noise + b.noise);
}

AKO_INLINE ako_real operator-(const ako_real &a, const ako_real &b)
{
    return a + -b;
}

// Tensor cores take an fp16 subnormal for as large as the smallest normal when they line up a sum's
// terms, and so cut more off them. This is that further error, from the sizes of two factors.
template <class Size> AKO_INLINE Size ako_subnormal_error(Size a, Size b)
{
    constexpr Size normal = 0x1p-14, steps = 0x1p24;
    auto lifted = [](Size size) {
        return size > 0 && size < normal && ::rint(size * steps) == size * steps ? normal : size;
    };
    bool is_usual = AKO_DTYPE != DTYPE_FP16 || !(a < normal || b < normal);
    return is_usual || (lifted(a) == a && lifted(b) == b)
               ? 0
               : Size(4 * ako_u) * (lifted(a) * lifted(b) - a * b);
}

AKO_INLINE ako_real ako_multiply(const ako_real &a, const ako_real &b)
{
    // For an element of an input, the compiler knows that there is no error.
    if (b.drift == 0 && b.noise == 0) {
        double b_size = ::fabs(b.value);
        return a.drift == 0 && a.noise == 0
                   ? ako_finish_rounded(a.value * b.value, 0, 0)
                   : ako_finish_rounded(a.value * b.value, a.drift * b_size, a.noise * b_size);
    }
    double a_size = ::fabs(a.value), b_most = ::fabs(b.value) + b.error();
    return ako_finish_rounded(a.value * b.value, a.drift * b_most + b.drift * a_size,
                              a.noise * b_most + b.noise * a_size);
}

AKO_INLINE ako_real operator*(const ako_real &a, const ako_real &b)
{
    ako_real product = ako_multiply(a, b);
    if (AKO_DTYPE == DTYPE_FP16 && ako_is_finite(product.value))
        product.drift += ako_subnormal_error(::fabs(a.value), ::fabs(b.value));
    return product;
}

// Kernels divide by multiplying with an approximate reciprocal, which is exact for a power of two.
AKO_INLINE ako_real operator/(const ako_real &a, const ako_real &b)
{
    double value = a.value / b.value, size = ::fabs(value), b_least = ::fabs(b.value) - b.error();
    if (!(b_least > 0) && b.error() > 0)
        return {0, ako_infinity(), 0};
    double gain = 1 / b_least;
    double drift = (a.drift + size * b.drift) * gain, noise = (a.noise + size * b.noise) * gain;
    if (::fabs(b.value) + b.error() > 0x1p126)
        drift += size + ako_smallest_normal;
    bool by_power_of_two = b.error() == 0 && __double_as_longlong(b.value) << 12 == 0;
    return by_power_of_two || a.value == 0 ? ako_finish_rounded(value, drift, noise)
                                           : ako_finish(value, drift, noise, 4);
}

// How far a monotonic function moves over x's interval. Outside its domain, without bound.
template <class Function> AKO_INLINE double ako_reach(const ako_real &x, double value, Function f)
{
    if (x.error() == 0)
        return 0;
    double below = ::fabs(f(x.value - x.error()) - value);
    double above = ::fabs(f(x.value + x.error()) - value);
    return below == below && above == above ? ::fmax(below, above) : ako_infinity();
}

// `absolute` is the further error of the fast intrinsic, where CUDA states that as absolute.
#define AKO_MONOTONIC(name, formula, units, absolute)                                              \
    AKO_INLINE ako_real name(const ako_real &x)                                                    \
    {                                                                                              \
        auto f = [&](double v) { return formula; };                                                \
        double value = f(x.value);                                                                 \
        ako_real result = ako_finish_function(x, value, ako_reach(x, value, f), units);            \
        result.drift += ako_is_finite(value) ? absolute : 0;                                       \
        return result;                                                                             \
    }
AKO_MONOTONIC(expm1, ::expm1(v), 4, 0)
AKO_MONOTONIC(log, ::log(v), 6, 0x1p-21)
AKO_MONOTONIC(log2, ::log2(v), 4, 0x1p-22)
AKO_MONOTONIC(log1p, ::log1p(v), 4, 0)
AKO_MONOTONIC(sqrt, ::sqrt(x.value < 0 ? v : ::fmax(v, 0.0)), 4, 0)
AKO_MONOTONIC(rsqrt, ::rsqrt(v), 4, 0)
// Kernels also get these two from exp and from erfc.
AKO_MONOTONIC(tanh, ::tanh(v), 12, 0)
AKO_MONOTONIC(erf, ::erf(v), 12, 0)
AKO_MONOTONIC(fast_tanh, ::tanh(v), 4, 0x1p-11)

AKO_MONOTONIC(erfc, ::erfc(v), 8, 0)
AKO_MONOTONIC(rint, ::rint(v), 0, 0)
AKO_MONOTONIC(round, ::round(v), 0, 0)
AKO_MONOTONIC(floor, ::floor(v), 0, 0)
AKO_MONOTONIC(ceil, ::ceil(v), 0, 0)
AKO_MONOTONIC(trunc, ::trunc(v), 0, 0)

AKO_INLINE ako_real exp(const ako_real &x)
{
    double value = ::exp(x.value), error = x.error();
    double moved = error < 0.01 ? value * error * 1.01 : ::exp(x.value + error) - value;
    return ako_finish_function(x, value, moved, 4 + (value > 0 ? 2 * ::fabs(x.value) : 0));
}

AKO_INLINE ako_real exp2(const ako_real &x)
{
    constexpr double ln2 = 0.693147180559945309;
    return exp({x.value * ln2, x.drift * ln2, x.noise * ln2});
}

// The fast intrinsics scale the angle to turns with a rounded constant (0.7u) and round the product
// towards zero (2u), and their error is absolute.
AKO_INLINE ako_real ako_wave(const ako_real &x, double value)
{
    ako_real result = ako_finish_function(x, value, ::fmin(x.error(), 2.0), 4);
    result.drift += ako_is_finite(value) ? ::fmin(0x1p-21 + 3 * ako_u * ::fabs(x.value), 2.0) : 0;
    return result;
}

AKO_INLINE ako_real sin(const ako_real &x)
{
    return ako_wave(x, ::sin(x.value));
}

AKO_INLINE ako_real cos(const ako_real &x)
{
    return ako_wave(x, ::cos(x.value));
}

AKO_INLINE ako_real fabs(const ako_real &x)
{
    return {::fabs(x.value), x.drift, x.noise};
}

// Has the error of exp(y log x), which is how kernels compute it.
AKO_INLINE ako_real pow(const ako_real &x, const ako_real &y)
{
    double value = ::pow(x.value, y.value);
    if (x.value == 0)
        return ako_finish(value, ::pow(x.error(), y.value) - value, 0, 4);
    ako_real size = exp(y * log(fabs(x)));
    return {value, size.drift, size.noise};
}

AKO_INLINE ako_real fmax(const ako_real &a, const ako_real &b)
{
    if (a.value - a.error() > b.value + b.error())
        return a;
    if (b.value - b.error() > a.value + a.error())
        return b;
    double value =
        a.value == a.value && b.value == b.value ? ::fmax(a.value, b.value) : a.value + b.value;
    return {value, ::fmax(a.drift, b.drift), ::fmax(a.noise, b.noise)};
}

AKO_INLINE ako_real may_round(const ako_real &x, int dtype = AKO_DTYPE)
{
    ako_format format = ako_format_of(dtype);
    double most = ::fabs(x.value) + x.error();
    if (!ako_is_finite(most) || (x.error() == 0 && ako_round_to(format, x.value) == x.value))
        return x;
    double beyond = most > format.highest ? most - ako_round_to(format, most) : 0;
    return {x.value, x.drift, x.noise + ako_ulp(format, most) / 2 + ::fabs(beyond)};
}

AKO_INLINE ako_real may_round_scaled(const ako_real &x, int dtype = AKO_DTYPE)
{
    ako_format format = ako_format_of(dtype);
    double most = ::fabs(x.value) + x.error();
    if (!ako_is_finite(most))
        return x;
    return {x.value, x.drift, x.noise + (most * ako_ulp(format, 1) + ako_ulp(format, 0)) / 2};
}

AKO_INLINE ako_real rounded(const ako_real &x, int dtype = AKO_DTYPE)
{
    ako_format format = ako_format_of(dtype);
    auto f = [&](double v) { return ako_round_to(format, v); };
    double value = f(x.value);
    if (!ako_is_finite(value))
        return {value, f(::fabs(x.value) - x.error()) < ako_infinity() ? ako_infinity() : 0, 0};
    return ako_finish_function(x, value, ako_reach(x, value, f), 0);
}

AKO_INLINE void ako_keep(void *memory, long long at, const ako_real &x)
{
    // Rounded up, so that a bound never shrinks.
    auto bound = [](double error) {
        return error > 0 ? (float)(error * (1 + 0x1p-20) + 0x1p-149) : 0;
    };
    ((expected *)memory)[at] = {x.value, bound(x.drift), bound(x.noise)};
}

AKO_INLINE ako_real ako_recall(const void *memory, long long at, const ako_real &)
{
    expected kept = ((const expected *)memory)[at];
    return {kept.value, kept.drift, kept.noise};
}

} // namespace ako_maths
