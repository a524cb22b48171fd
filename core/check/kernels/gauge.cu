// Measures the card itself. Follows stage.cu.

// Spins for a while. A gap in what it sees of the time is another process's turn on the card.
template <int> __global__ void watch_clock(watch *seen, long long duration_ns)
{
#ifndef AKO_CPU
    auto now = [] {
        long long time_ns;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
        return time_ns;
    };
    long long start = now(), last = start, longest = 0, first_cycle = clock64();
    while (last - start < duration_ns) {
        long long next = now();
        longest = next - last > longest ? next - last : longest;
        last = next;
    }
    *seen = {last - start, longest, clock64() - first_cycle};
#endif
}

template <int> __global__ void copy_words(uint4 *to, const uint4 *from, long long count)
{
    for_each_below(count, [&](long long i) { to[i] = from[i]; });
}
