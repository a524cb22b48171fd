/* Decode attention with a cluster of blocks for each sequence and unit of heads, for sm_90 and up. */
#pragma once
#include "common/cluster.cuh"
#include "common/decode/block.cuh"

/* Each block takes an equal span of the tokens, and then an equal share of the items, whose parts
 * the others send it. Needs 4 * rows * width bytes of dynamic shared memory after Block's. */
template <class Block, int Splits, class Op>
__device__ __forceinline__ void attend_clustered(const Op &op)
{
    constexpr int units = Unit<Op>::count, share = Item<Op>::count / Splits;
    static_assert(Item<Op>::per_row % Splits == 0, "a row's items carry its weights to each block");
    __shared__ Mailbox mailbox;
    __shared__ Weights weights[Splits][Op::rows];
    float4 *sums = (float4 *)(&Block::shared() + 1);
    int rank = blockIdx.x % Splits, b = blockIdx.x / Splits / units;
    Unit<Op> unit(blockIdx.x / Splits % units);
    if (threadIdx.x == 0) {
        mailbox.open();
        mailbox.expect(sizeof weights + Item<Op>::count * sizeof(float4));
    }
    Mailbox::announce();
    warm(op, unit, b * Splits + rank, gridDim.x / units, Block::step);
    chain_wait();
    chain_signal();
    Span sequence = op.table.sequence(b);
    Mailbox::await_announcements();
    int range = share_of(sequence.end - sequence.first, 1.0f / Splits),
        first = sequence.first + rank * range;
    Block::attend(op, b, unit, {first, min(first + range, sequence.end)},
                  [&](Item<Op> item, Part part) {
                      mailbox.send(item.index() / share, sums + rank * share + item.index() % share,
                                   part.sums);
                      if (item.quad < Splits)
                          mailbox.send(item.quad, &weights[rank][item.row], part.weights);
                  });
    mailbox.wait();
    for (int i = threadIdx.x; i < share; i += Block::threads) {
        auto item = Item<Op>::at(rank * share + i);
        store_result(op, b, unit, item, Part::of<Splits>([&](int from) {
                         return Part{weights[from][item.row], sums[from * share + i]};
                     }));
    }
}
