CUresult PREFIX_@OP@_@DTYPE@(const PREFIX_module *kernels, const PREFIX_@OP@_args *args,
    void *scratch, size_t scratch_bytes, CUstream stream);
CUresult PREFIX_@OP@_@DTYPE@_scratch(const PREFIX_module *kernels,
    const PREFIX_@OP@_args *args, size_t *scratch_bytes);
@DEFINITIONS@
static CUresult serve_@OP@_@DTYPE@(struct call *c, const PREFIX_@OP@_args *args)
{
    static const struct decision decisions[] = {
@DECISIONS@
    };
@READING@
    return dispatch(c, decisions, COUNT(decisions));
}

CUresult PREFIX_@OP@_@DTYPE@(const PREFIX_module *kernels, const PREFIX_@OP@_args *args,
    void *scratch, size_t scratch_bytes, CUstream stream)
{
    struct call call;
    begin(&call, kernels, scratch, scratch_bytes, stream, NULL);
    return serve_@OP@_@DTYPE@(&call, args);
}

CUresult PREFIX_@OP@_@DTYPE@_scratch(const PREFIX_module *kernels,
    const PREFIX_@OP@_args *args, size_t *scratch_bytes)
{
    struct call call;
    begin(&call, kernels, NULL, 0, NULL, scratch_bytes);
    return serve_@OP@_@DTYPE@(&call, args);
}
