// Draws inputs. Each value depends on the seed and its index alone. Follows wire.h and format.cuh.

AKO_INLINE unsigned long long mix(unsigned long long seed, long long index)
{
    unsigned long long bits = seed + (unsigned long long)index * 0x9e3779b97f4a7c15ull;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    return bits ^ bits >> 31;
}

// In (0, 1), from the low 23 bits.
AKO_INLINE float uniform(unsigned long long bits)
{
    return ((float)(unsigned)(bits & 0x7fffff) + 0.5f) * 0x1p-23f;
}

// From the low 46 bits.
AKO_INLINE float normal(unsigned long long bits)
{
    return sqrtf(fabsf(2 * __logf(uniform(bits)))) * __cosf(6.2831853f * uniform(bits >> 23));
}

AKO_INLINE bool is_covered(const draw &d, long long at)
{
    long long outer = at / d.inner, other = outer / d.extent * d.inner + at % d.inner;
    return outer % d.extent % d.period == (other + d.phase) % d.period;
}

// The places do not depend on the seed, so that the products of two such inputs are not all zero.
AKO_INLINE float balanced(const draw &d, long long at)
{
    long long along = at / d.inner % d.extent, first = at - along % 2 * d.inner;
    if ((along | 1) >= d.extent || mix(d.phase, first) % d.period)
        return 0;
    float z = normal(mix(d.seed, first)) * (along % 2 ? -1 : 1);
    return d.pattern == PATTERN_BALANCED_ONES ? copysignf(1, z) : z;
}

// By turns a row has special values scattered, at its start, at its end, in all places but one,
// and everywhere.
AKO_INLINE bool is_special(const draw &d, long long row, long long column, unsigned long long bits)
{
    long long cut = (long long)(mix(~d.seed, row) % d.row_length);
    switch ((row + d.phase) % 5) {
    case 0:
        return bits >> 63 && column != cut;
    case 1:
        return column < cut;
    case 2:
        return column > cut;
    case 3:
        return column != cut;
    default:
        return true;
    }
}

AKO_INLINE float shaped(const draw &d, long long at, unsigned long long bits)
{
    float z = normal(bits);
    if (d.pattern == PATTERN_NORMAL)
        return z;
    long long row = at / d.row_length, column = at - row * d.row_length;
    unsigned long long row_bits = mix(~d.seed, row);
    float along = (float)column / (float)d.row_length;
    switch (d.pattern) {
    case PATTERN_UNEVEN:
        return z * exp2f(6 * uniform(row_bits) - 3);
    case PATTERN_HEAVY_TAILED:
        return z * rsqrtf(uniform(mix(bits, 1)));
    case PATTERN_SCATTERED:
        return z * exp2f(26 * uniform(mix(bits, 1)) - 12);
    case PATTERN_SPIKES: {
        long long turn = (row + d.phase) % 3;
        bool spike = (column == 0 && turn != 1) || (column == d.row_length - 1 && turn != 2);
        return !spike ? z : d.towering ? 1000 : 4 + 2 * sqrtf((float)d.row_length);
    }
    case PATTERN_RAMP:
        return z + 40 * ((row + d.phase) % 2 ? 1 - along : along);
    case PATTERN_BLIPS:
        return rintf(z / 5);
    case PATTERN_SPARSE:
        return row % 3 == 1 || bits >> 62 ? 0 : z;
    case PATTERN_SPECIAL:
        return d.special_count && is_special(d, row, column, bits)
                   ? d.specials[row_bits % d.special_count]
                   : z;
    case PATTERN_BALANCED:
    case PATTERN_BALANCED_ONES:
        return balanced(d, at);
    default:
        // Large enough that exp() of it drowns the zeros, and alike so that none drowns another.
        return is_covered(d, at) ? (d.towering ? 1000 : 24) + uniform(bits) * 0.375f : 0;
    }
}

// -1 or 1 if this element is to be at the low or the high end of its range, else 0.
AKO_INLINE int end_of_range(const draw &d, long long at)
{
    if (d.extremes != EXTREMES_RUNS)
        return (d.extremes == EXTREMES_GREATEST) - (d.extremes == EXTREMES_LEAST);
    long long row = at / d.row_length;
    unsigned long long row_bits = mix(~d.seed, row);
    long long cut = row_bits >> 62 ? (long long)(row_bits % d.row_length) : 0;
    return (at % d.row_length < cut) == (row + d.phase) % 2 ? 1 : -1;
}

// Both ends turn up often; a wide positive range is drawn by magnitude half of the time.
AKO_INLINE double within(double low, double high, unsigned long long bits)
{
    double share = (double)(bits >> 11) * 0x1p-53;
    if (bits % 32 < 2)
        return bits % 32 ? high : low;
    if (low > 0 && high > 100 * low && bits & 32)
        return low * pow(high / low, share);
    return low + (high - low) * share;
}

AKO_INLINE double draw_real(const draw &d, long long at, unsigned long long bits)
{
    ako_format format = ako_format_of(d.dtype);
    float value = shaped(d, at, bits);
    if (!ako_is_finite(value))
        return value;
    value = value * d.scale + d.offset;
    if (d.bounds != BOUNDS_RANGE)
        return fmin(fmax((double)value, format.lowest), format.highest);
    bool holds_zero = d.low <= 0 && d.high >= 0;
    double inside = value == 0 && holds_zero ? 0 : within(d.low, d.high, mix(bits, 2));
    // Beside small inputs it is small too: by their scale, by its square as a variance is, or more.
    if (holds_zero && d.scale > 0 && d.scale < 1)
        inside *= powf(d.scale, 3 * uniform(mix(bits, 5)));
    if (int end = end_of_range(d, at))
        inside = end < 0 ? d.low : d.high;
    inside = ako_round_to(format, fmin(fmax(inside, format.lowest), format.highest));
    double ulp = ako_ulp(format, inside);
    return inside < d.low ? inside + ulp : inside > d.high ? inside - ulp : inside;
}

AKO_INLINE long long integer_within(long long low, long long high, unsigned long long bits)
{
    if (bits % 16 < 2)
        return bits % 16 ? high : low;
    unsigned long long choices = (unsigned long long)high - low + 1;
    return choices ? low + (long long)(mix(bits, 3) % choices) : (long long)bits;
}

AKO_INLINE long long draw_between(const draw &d, long long at, long long low, long long high,
                                  unsigned long long bits)
{
    if (int end = end_of_range(d, at))
        return end < 0 ? low : high;
    if (d.extremes == EXTREMES_NEAR_ZERO)
        return min(max((long long)(bits % 3) - 1, low), high);
    return integer_within(low, high, bits);
}

// Ascends from 0 to `end` in ragged steps, some of them empty.
AKO_INLINE long long ragged_offset(long long place, long long last, long long end,
                                   unsigned long long row_bits)
{
    if (place >= last)
        return end;
    if (mix(row_bits, ~place) % 8 == 0 && --place == 0)
        return 0;
    double along = (place + (double)uniform(mix(row_bits, place)) - 0.5) / last;
    return (long long)(end * pow(along, 0.5 + 2.0 * uniform(row_bits >> 23)));
}

AKO_INLINE long long usual_offset(const draw &d, long long place, long long last,
                                  unsigned long long bits)
{
    long long end =
        d.usual_length && d.usual_length * last < d.limit ? d.usual_length * last : d.limit;
    double moved = place < last ? d.spread * (uniform(bits) - 0.5) : 0;
    return (long long)(end * (place + moved) / last);
}

AKO_INLINE long long draw_offset(const draw &d, long long at, unsigned long long bits)
{
    long long place = at % d.row_length, last = d.row_length - 1;
    unsigned long long row_bits = mix(~d.seed, at / d.row_length);
    if (place == 0 || (place == last && !d.may_end_short))
        return place ? d.limit : 0;
    long long end = d.limit;
    if (d.may_end_short && row_bits >> 63)
        end -= (long long)(d.limit * (double)uniform(row_bits) * 0.75);
    switch (d.lengths) {
    case LENGTHS_USUAL:
        return usual_offset(d, place, last, bits);
    case LENGTHS_SHORT:
        return min((3 * place + (long long)(bits % 4)) / 2, d.limit);
    case LENGTHS_LOPSIDED:
        return place > (long long)(row_bits % last) ? d.limit : 0;
    case LENGTHS_PADDED:
        return ragged_offset(place, (last + 1) / 2, end, row_bits);
    case LENGTHS_EMPTY:
        return 0;
    default:
        return ragged_offset(place, last, end, row_bits);
    }
}

AKO_INLINE long long draw_length(const draw &d, long long at, unsigned long long bits)
{
    long long few = min(d.limit, 3LL), usual = d.usual_length ? d.usual_length : d.limit;
    switch (d.lengths) {
    case LENGTHS_USUAL:
        return min(usual + (long long)(usual * d.spread * (2 * uniform(bits) - 1)), d.limit);
    case LENGTHS_SHORT:
        return integer_within(0, few, bits);
    case LENGTHS_LOPSIDED:
        return at == (long long)(d.seed % d.count) ? d.limit : integer_within(0, few, bits);
    case LENGTHS_PADDED:
        return 2 * at < d.count ? integer_within(0, d.limit, bits) : 0;
    case LENGTHS_EMPTY:
        return 0;
    default:
        return integer_within(0, bits >> 61 ? d.limit : few, bits);
    }
}

AKO_INLINE long long draw_integer(const draw &d, long long at, unsigned long long bits)
{
    ako_format format = ako_format_of(d.dtype);
    // Multiplying by a prime above the limit permutes the indices.
    const unsigned long long primes[] = {2654435761, 2246822519, 3266489917};
    switch (d.bounds) {
    case BOUNDS_RANGE:
        return draw_between(d, at, (long long)ceil(d.low), (long long)floor(d.high), bits);
    case BOUNDS_BELOW:
        if (d.has_also && d.lengths != LENGTHS_USUAL &&
            (d.extremes == EXTREMES_RUNS ? end_of_range(d, at) < 0
                                         : d.extremes == EXTREMES_ALSO || bits >> 62 == 0))
            return d.also;
        if (d.last_indices && (d.distinct || at % 2 == 0))
            return d.limit - 1 - (d.distinct ? at : 0);
        return d.distinct || d.lengths == LENGTHS_USUAL
                   ? (long long)((at * primes[d.seed % 3] + (d.seed >> 32)) % d.limit)
                   : draw_between(d, at, 0, d.limit - 1, bits);
    case BOUNDS_LENGTHS:
        return draw_length(d, at, bits);
    case BOUNDS_OFFSETS:
        return draw_offset(d, at, bits);
    default:
        return draw_between(d, at, (long long)format.lowest, (long long)format.highest, bits);
    }
}

template <int> __global__ void draw_input(const __grid_constant__ draw d)
{
    long long stride = (long long)gridDim.x * blockDim.x;
    long long count = d.dtype == DTYPE_INT4 ? d.count / 2 : d.count;
    for (long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x; at < count;
         at += stride) {
        unsigned long long bits = mix(d.seed, at);
        if (d.dtype < DTYPE_INT4)
            ako_store(d.dtype, (void *)d.address, at, (float)draw_real(d, at, bits));
        else if (d.dtype > DTYPE_INT4)
            ako_store(d.dtype, (void *)d.address, at, draw_integer(d, at, bits));
        else
            ((unsigned char *)d.address)[at] =
                (unsigned char)((draw_integer(d, at, bits) & 15) |
                                (draw_integer(d, at, mix(bits, 4)) & 15) << 4);
    }
}
