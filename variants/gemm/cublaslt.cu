/* ako
params: {CHOICE: [0]}
where: max(m * max(a.stride0, c.stride0), n * b.stride0) < 1 << 31
scratch: {workspace: 32 << 20}
library: cublaslt_matmul
args: [a, b, c, m, n, k, a.stride0, b.stride0, c.stride0, CHOICE, workspace, 32 << 20]
*/
/* The algorithm that cuBLASLt proposes first, so that a decision is never slower than it is. A later
 * one may win at the size that is timed, but names other algorithms at the bucket's other sizes. */
