/* ako
params: {CHOICE: [0, 1, 2]}
where: max(m * max(a.stride0, c.stride0), n * b.stride0) < 1 << 31 && (CHOICE == 0 || m > 16)
scratch: {workspace: 32 << 20}
library: cublaslt_matmul
args: [a, b, c, m, n, k, a.stride0, b.stride0, c.stride0, CHOICE, workspace, 32 << 20]
*/
/* The first algorithms that cuBLASLt proposes, so that a decision is never slower than they are. */
