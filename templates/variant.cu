/* ako
params: {THREADS: [128, 256]}
grid: ceil_div(rows * columns, THREADS)
block: THREADS
args: [x, bias, y, rows * columns, scale]
*/
/* One element to a thread. ako defines T, each param, and each fixed axis in upper case. */
extern "C" __global__ void kernel(const T *x, const T *bias, T *y, long long count, float scale)
{
    long long i = (long long)blockIdx.x * THREADS + threadIdx.x;
    if (i < count)
        y[i] = T(scale * float(x[i]) + float(bias[i % COLUMNS]));
}
