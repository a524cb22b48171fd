// NVRTC takes no PTX, and drops an asm outside a function. So this one closes its function, holds a
// whole module, and opens another function for the closing brace.
extern "C" __global__ void ako_skew_before()
{
    asm volatile(R"ako_module(ret; }
AKO_MODULE
.entry ako_skew_after() {)ako_module");
}
