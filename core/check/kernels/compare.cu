// Holds an output against the oracle. Follows draw.cu, stage.cu and team.cuh.

struct judgement {
    double got, budget, ulp;
    double low, high; // the stored values that are right
    bool bounded, right;
};

AKO_INLINE judgement judge(const comparison &c, const expected &e, long long at)
{
    ako_format format = ako_format_of(c.dtype);
    const void *base = (const void *)c.view.address;
    judgement j;
    j.got = c.dtype < DTYPE_INT4 ? (double)ako_load_float(c.dtype, base, at)
                                 : (double)ako_load_integer(c.dtype, base, at);
    // The last term lets a tie go either way.
    double error = ako_is_finite(e.value) ? fabs(e.value) * 0x1p-45 : 0;
    error += (double)e.drift + (double)e.noise;
    j.bounded = e.value == e.value && error < ako_infinity();
    j.low = ako_round_to(format, e.value - error);
    j.high = ako_round_to(format, e.value + error);
    j.ulp = ako_ulp(format, e.value);
    j.budget = ako_is_finite(e.value) ? error + ako_ulp(format, fabs(e.value) + error) / 2 : 0;
    j.right = !j.bounded || (j.got >= j.low && j.got <= j.high);
    return j;
}

AKO_INLINE void count_error(tally &t, const comparison &c, const expected &e, const judgement &j,
                            long long flat)
{
    ako_format format = ako_format_of(c.dtype);
    double nearest = ako_round_to(format, e.value);
    // Past the type's range, the distance is from what can be stored.
    bool in_range = e.value >= format.lowest && e.value <= format.highest && ako_is_finite(j.got);
    double apart = j.right && !in_range ? 0 : fabs(j.got - (in_range ? e.value : nearest));
    float per_budget = 1 / (float)(j.budget / j.ulp), ulps = (float)(apart / j.ulp);
    ulps = ulps < 1e30f && (j.right || ako_is_finite(e.value)) ? ulps : 1e30f;
    float share = ulps > 0 && ulps < 1e30f ? fminf(ulps * per_budget, 1e30f) : ulps;
    share = j.right ? fminf(share, 1) : fmaxf(share, 1);
    t.ulps = share > t.share ? ulps : t.ulps;
    t.share = fmaxf(t.share, share);
    float absolute = fminf((float)apart, 1e38f);
    t.absolute = fmaxf(t.absolute, absolute);
    t.relative =
        fmaxf(t.relative, fminf(absolute / (fminf(fabsf((float)e.value), 1e38f) + 1e-8f), 1e38f));
    t.far += !(j.got == nearest || fabs(j.got - nearest) <= 1e-2 + 1e-2 * fabs(nearest));
    if (!j.right) {
        constexpr unsigned long long index_mask = (1ull << WORST_INDEX_BITS) - 1;
        unsigned long long order = __float_as_uint(share);
        order = (order << 32 & ~index_mask) | (index_mask - flat);
        t.worst = order > t.worst ? order : t.worst;
        t.wrong++;
    } else if (in_range && fabs(e.value) > 4 * j.budget) {
        // A factor such as 0.9 puts many results next to a tie, where fp32 may send all one way.
        double near = fmin((double)e.drift, fabs(e.value) * 0x1p-20);
        double beyond = j.got > nearest   ? fmax(j.got - ako_round_to(format, e.value + near), 0.0)
                        : j.got < nearest ? fmin(j.got - ako_round_to(format, e.value - near), 0.0)
                                          : 0;
        float lean = (float)(beyond / j.ulp) * per_budget;
        t.lean_upward += lean;
        t.lean_outward += e.value < 0 ? -lean : lean;
        t.lean_allowed += (float)(e.drift / j.ulp) * per_budget;
        t.lean_count++;
    }
}

AKO_INLINE tally join_tallies(tally a, const tally &b)
{
    a.wrong += b.wrong;
    a.unwritten += b.unwritten;
    a.worst = a.worst > b.worst ? a.worst : b.worst;
    a.bounded += b.bounded;
    a.telling += b.telling;
    a.far += b.far;
    a.checksum += b.checksum;
    a.lean_outward += b.lean_outward;
    a.lean_upward += b.lean_upward;
    a.lean_allowed += b.lean_allowed;
    a.lean_count += b.lean_count;
    a.ulps = b.share > a.share ? b.ulps : a.ulps;
    a.share = fmaxf(a.share, b.share);
    a.absolute = fmaxf(a.absolute, b.absolute);
    a.relative = fmaxf(a.relative, b.relative);
    return a;
}

AKO_INLINE void publish(tally *all, const tally &t)
{
    if (t.wrong) {
        atomicAdd(&all->wrong, t.wrong);
        atomicAdd(&all->unwritten, t.unwritten);
        atomicMax(&all->worst, t.worst);
    }
    atomicAdd(&all->bounded, t.bounded);
    atomicAdd(&all->telling, t.telling);
    atomicAdd(&all->far, t.far);
    atomicAdd(&all->checksum, t.checksum);
    atomicAdd(&all->lean_outward, t.lean_outward);
    atomicAdd(&all->lean_upward, t.lean_upward);
    atomicAdd(&all->lean_allowed, t.lean_allowed);
    atomicAdd(&all->lean_count, t.lean_count);
    // Floats that are not negative order as their bits do.
    atomicMax((unsigned *)&all->absolute, __float_as_uint(t.absolute));
    atomicMax((unsigned *)&all->relative, __float_as_uint(t.relative));
    atomicMax((unsigned long long *)&all->ulps,
              (unsigned long long)__float_as_uint(t.share) << 32 | __float_as_uint(t.ulps));
}

AKO_INLINE bool is_unwritten(const view &v, unsigned long long bits)
{
    return v.role == ROLE_OUTPUT && bits == v.poison;
}

template <int>
__global__ void __launch_bounds__(WIRE_THREADS) compare_output(const __grid_constant__ comparison c)
{
    const view &v = c.view;
    tally t = {};
    long long stride = (long long)gridDim.x * blockDim.x;
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < c.count; i += stride) {
        expected e = ((const expected *)c.expected)[i];
        long long flat = c.first + i, at = offset_of(v, flat);
        unsigned long long judged = 0;
        for (long long copy = 0; copy < v.copies; copy++, at += v.pitch) {
            unsigned long long bits = read_bits(v.address, at, v.element_bytes);
            if (copy && bits == judged)
                continue;
            judged = bits;
            judgement j = judge(c, e, at);
            if (!j.bounded)
                break;
            t.bounded++;
            t.telling += j.low > 0 || j.high < 0;
            t.checksum += mix(bits, flat);
            t.unwritten += !j.right && is_unwritten(v, bits);
            count_error(t, c, e, j, flat);
            if (!j.right)
                break;
        }
    }
    t = ako_together().join(t, [](const tally &a, const tally &b) { return join_tallies(a, b); });
    if (threadIdx.x == 0)
        publish(&((findings *)c.findings)->tallies[c.tensor], t);
}

// One thread notes the values of the worst element, if it lies in this slice.
template <int> __global__ void describe_worst(const __grid_constant__ comparison c)
{
    findings *found = (findings *)c.findings;
    unsigned long long worst = found->tallies[c.tensor].worst;
    long long flat = (long long)(~worst & ((1ull << WORST_INDEX_BITS) - 1));
    if (!worst || flat < c.first || flat >= c.first + c.count)
        return;
    expected e = ((const expected *)c.expected)[flat - c.first];
    long long at = offset_of(c.view, flat);
    for (long long copy = 1; copy < c.view.copies && judge(c, e, at).right; copy++)
        at += c.view.pitch;
    judgement j = judge(c, e, at);
    bool unwritten = is_unwritten(c.view, read_bits(c.view.address, at, c.view.element_bytes));
    found->worst[c.tensor] = {flat, j.got, e.value, j.budget, unwritten};
}
