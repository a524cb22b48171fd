// Sets up a candidate's memory before a run, and audits it afterwards. blockIdx.y picks the view.
// Follows wire.h and format.cuh.

AKO_INLINE unsigned long long read_bits(long long address, long long at, int bytes)
{
    return bytes == 2   ? ((const unsigned short *)address)[at]
           : bytes == 4 ? ((const unsigned *)address)[at]
           : bytes == 1 ? ((const unsigned char *)address)[at]
                        : ((const unsigned long long *)address)[at];
}

AKO_INLINE void write_bits(long long address, long long at, int bytes, unsigned long long bits)
{
    if (bytes == 2)
        ((unsigned short *)address)[at] = (unsigned short)bits;
    else if (bytes == 4)
        ((unsigned *)address)[at] = (unsigned)bits;
    else if (bytes == 1)
        ((unsigned char *)address)[at] = (unsigned char)bits;
    else
        ((unsigned long long *)address)[at] = bits;
}

AKO_INLINE long long offset_of(const view &v, long long flat)
{
    if (v.dense)
        return flat;
    long long offset = 0;
    for (int dimension = v.rank - 1; dimension > 0; dimension--) {
        offset += flat % v.extents[dimension] * v.strides[dimension];
        flat /= v.extents[dimension];
    }
    return offset + flat * v.strides[0];
}

template <class Visit> AKO_INLINE void for_each_below(long long count, Visit visit)
{
    long long stride = (long long)gridDim.x * blockDim.x;
#pragma unroll 4
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride)
        visit(i);
}

// Visits the offsets of the margins, and of the whole span if its gaps are poisoned.
template <class Visit> AKO_INLINE void for_each_poisoned(const view &v, Visit visit)
{
    long long skipped = v.poison_gaps ? 0 : v.span;
    for_each_below(v.before + v.span - skipped + v.after, [&](long long i) {
        visit(i < v.before ? i - v.before : i - v.before + skipped);
    });
}

AKO_INLINE unsigned long long starting_bits(const view &v, long long flat)
{
    return v.role == ROLE_OUTPUT   ? v.poison
           : v.role == ROLE_ZEROED ? 0
                                   : read_bits(v.master, flat, v.element_bytes);
}

template <int> __global__ void poison_margins(const __grid_constant__ views all)
{
    const view &v = all.at[blockIdx.y];
    for_each_poisoned(v,
                      [&](long long at) { write_bits(v.address, at, v.element_bytes, v.poison); });
}

template <int> __global__ void lay_elements(const __grid_constant__ views all)
{
    const view &v = all.at[blockIdx.y];
    for_each_below(v.count, [&](long long flat) {
        unsigned long long bits = starting_bits(v, flat);
        long long at = offset_of(v, flat);
        for (long long copy = 0; copy < v.copies; copy++)
            write_bits(v.address, at + copy * v.pitch, v.element_bytes, bits);
    });
}

// The worst predecessor that a chained kernel can have. It lets its successor start at once, and long
// afterwards both reads and writes all but the weights, which until then hold poison.
template <int> __global__ void lay_late(const __grid_constant__ views all, findings *found)
{
#if __CUDA_ARCH__ >= 900
    constexpr long long DELAY_CYCLES = 600000;
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
    for (long long start = clock64(); clock64() - start < DELAY_CYCLES;)
        __nanosleep(1000);
    __threadfence();
#endif
    const view &v = all.at[blockIdx.y];
    if (v.role == ROLE_CONSTANT)
        return;
    for_each_below(v.count, [&](long long flat) {
        long long at = offset_of(v, flat);
        unsigned long long bits = starting_bits(v, flat);
        if (read_bits(v.address, at, v.element_bytes) != v.poison)
            found->written_early[v.id] = true;
        write_bits(v.address, at, v.element_bytes, bits);
    });
}

// Where gaps are poisoned it then poisons the elements too, so that audit_margins sees one value.
template <int> __global__ void audit_elements(const __grid_constant__ views all, findings *found)
{
    const view &v = all.at[blockIdx.y];
    bool must_stay = v.role != ROLE_OUTPUT && v.role != ROLE_UPDATED;
    if (!must_stay && !v.poison_gaps)
        return;
    long long first = 0;
    for_each_below(v.count, [&](long long flat) {
        unsigned long long bits = starting_bits(v, flat);
        long long at = offset_of(v, flat);
        for (long long copy = 0; must_stay && copy < v.copies; copy++)
            if (read_bits(v.address, at + copy * v.pitch, v.element_bytes) != bits && !first)
                first = POSITION_TOP - flat;
        if (v.poison_gaps)
            write_bits(v.address, at, v.element_bytes, v.poison);
    });
    if (first)
        atomicMax(&found->changed[v.id], (unsigned long long)first);
}

template <int> __global__ void audit_margins(const __grid_constant__ views all, findings *found)
{
    const view &v = all.at[blockIdx.y];
    long long first = 0;
    for_each_poisoned(v, [&](long long at) {
        if (read_bits(v.address, at, v.element_bytes) != v.poison && !first)
            first = POSITION_TOP - at;
    });
    if (first)
        atomicMax(&found->strayed[v.id], (unsigned long long)first);
}

// Also counts the elements that are left as they were.
template <int>
__global__ void poison_unread(const __grid_constant__ unread u, unsigned long long *used)
{
    unsigned long long count = 0;
    for_each_below(u.count, [&](long long at) {
        if (((const unsigned char *)u.marks)[at / u.row_length])
            count++;
        else
            write_bits(u.address, at, u.element_bytes, u.poison);
    });
    count = ako_together().join(count, [](auto a, auto b) { return a + b; });
    if (threadIdx.x == 0)
        atomicAdd(used, count);
}

// Leaves junk for the next kernel in all of a multiprocessor's shared memory.
template <int> __global__ void dirty_shared(int words, unsigned junk)
{
    extern __shared__ unsigned shared_words[];
    for (int i = threadIdx.x; i < words; i += blockDim.x)
        ((volatile unsigned *)shared_words)[i] = junk;
}
