/* The loops for one type. loops.c includes this twice, with SCALAR and TYPED defined. Arguments named `loop`,
 * `streaming` and `chains` are constants after inlining, so their tests cost nothing. */

typedef SCALAR TYPED(vector) __attribute__((vector_size(VECTOR_BYTES), may_alias));
#define VECTOR TYPED(vector)
#define LANES (VECTOR_BYTES / sizeof(SCALAR))

INLINE VECTOR TYPED(combine)(enum nm_loop loop, const VECTOR *x, const VECTOR *y, SCALAR scalar)
{
    switch (loop) {
    case NM_LOOP_COPY:
        return *x;
    case NM_LOOP_SCALE:
        return *x * scalar;
    case NM_LOOP_SHIFT:
        return *x + scalar;
    case NM_LOOP_ADD:
        return *x + *y;
    default:
        return *x + *y * scalar;
    }
}

struct TYPED(sums) {
    VECTOR products[BLOCK];
    words words[BLOCK];
    double dot;
    uint32_t word_sum;
};
#define SUMS struct TYPED(sums)

/* One block: stored to `out`, or added to `sums`. */
INLINE void TYPED(step)(enum nm_loop loop, bool streaming, VECTOR *out, const VECTOR *x, const VECTOR *y,
                        SCALAR scalar, SUMS *sums)
{
    UNROLLED
    for (int i = 0; i < BLOCK; i++) {
        if (loop == NM_LOOP_WORDS) {
            sums->words[i] += ((const words *)x)[i];
        } else if (loop == NM_LOOP_DOT) {
            sums->products[i] += x[i] * y[i];
        } else if (!streaming) {
            out[i] = TYPED(combine)(loop, x + i, y + i, scalar);
            IN_ORDER();
        } else if (i % 2 == 0) {
            VECTOR first = TYPED(combine)(loop, x + i, y + i, scalar);
            VECTOR second = TYPED(combine)(loop, x + i + 1, y + i + 1, scalar);
            STREAM_PAIR(out + i, first, second);
        }
    }
}

/* `steps` blocks, `stride` vectors apart, from vector `at`. */
INLINE void TYPED(steps)(enum nm_loop loop, bool streaming, unsigned ahead, const struct nm_pass *pass,
                         uint64_t at, uint64_t steps, uint64_t stride, SUMS *sums)
{
    VECTOR *out = (VECTOR *)pass->out + at;
    const VECTOR *x = (const VECTOR *)pass->x + at, *y = (const VECTOR *)pass->y + at;
    for (; steps; steps--, out += stride, x += stride, y += stride) {
        /* Each array keeps its own register: an indexed store takes a load's address unit on some CPUs. */
        if (writes(loop))
            OPAQUE(out);
        if (reads_y(loop))
            OPAQUE(y);
        OPAQUE(x);
        if (ahead)
            prefetch_block(x, ahead);
        if (ahead && reads_y(loop))
            prefetch_block(y, ahead);
        TYPED(step)(loop, streaming, out, x, y, (SCALAR)pass->scalar, sums);
    }
}

/* Blocks `from` to `to` of each way; a way has `part` blocks. */
INLINE void TYPED(walk)(enum nm_loop loop, bool streaming, const struct nm_pass *pass, uint64_t part,
                        uint64_t from, uint64_t to, SUMS *sums)
{
    struct nm_walk walk = pass->walk;
    if (walk.ways == 1 && !walk.prefetch)
        TYPED(steps)(loop, streaming, 0, pass, from * BLOCK, to - from, BLOCK, sums);
    else if (!walk.prefetch)
        for (uint64_t block = from; block < to; block++)
            TYPED(steps)(loop, streaming, 0, pass, block * BLOCK, walk.ways, part * BLOCK, sums);
    else
        for (uint64_t block = from; block < to; block++)
            TYPED(steps)(loop, streaming, walk.prefetch, pass, block * BLOCK, walk.ways, part * BLOCK, sums);
}

/* The elements from `from` on, one by one. */
INLINE void TYPED(finish)(enum nm_loop loop, const struct nm_pass *pass, uint64_t from, SUMS *sums)
{
    const SCALAR *x = pass->x, *y = pass->y;
    for (uint64_t i = from; i < pass->count; i++) {
        if (loop == NM_LOOP_WORDS) {
            uint32_t halves[2] = {0};
            memcpy(halves, &x[i], sizeof x[i]);
            sums->word_sum += halves[0] + halves[1];
        } else if (loop == NM_LOOP_DOT) {
            sums->dot += x[i] * y[i];
        } else {
            VECTOR one_x = {x[i]}, one_y = {reads_y(loop) ? y[i] : 0};
            ((SCALAR *)pass->out)[i] = TYPED(combine)(loop, &one_x, &one_y, (SCALAR)pass->scalar)[0];
        }
        IN_ORDER();
    }
}

INLINE void TYPED(flush_products)(SUMS *sums)
{
    UNROLLED
    for (int i = 0; i < BLOCK; i++) {
        VECTOR sum = sums->products[i];
        double total = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            total += sum[lane];
        sums->dot += total;
        sums->products[i] = (VECTOR){0};
    }
}

INLINE uint32_t TYPED(add_words)(const SUMS *sums)
{
    words all = {0};
    uint32_t total = sums->word_sum;
    UNROLLED
    for (int i = 0; i < BLOCK; i++)
        all += sums->words[i];
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof total; lane++)
        total += all[lane];
    return total;
}

INLINE double TYPED(trials)(enum nm_loop loop, bool streaming, const struct nm_pass *given)
{
    const struct nm_pass pass = *given;
    uint64_t blocks = pass.count / (BLOCK * LANES), part = blocks_per_way(blocks, pass.walk.ways);
    uint64_t walked = part * pass.walk.ways, span = loop == NM_LOOP_DOT ? STEPS_PER_FLUSH : part;
    SUMS sums = {0};
    for (uint64_t trial = 0; trial < pass.trials; trial++) {
        for (uint64_t from = 0; from < part; from += span) {
            if (loop == NM_LOOP_DOT && from)
                TYPED(flush_products)(&sums);
            TYPED(walk)(loop, streaming, &pass, part, from, NM_MIN(from + span, part), &sums);
        }
        TYPED(steps)(loop, streaming, 0, &pass, walked * BLOCK, blocks - walked, BLOCK, &sums);
        TYPED(finish)(loop, &pass, blocks * BLOCK * LANES, &sums);
        if (loop == NM_LOOP_DOT)
            TYPED(flush_products)(&sums);
        IN_ORDER();
    }
    if (streaming)
        STREAM_FENCE();
    return loop == NM_LOOP_WORDS ? TYPED(add_words)(&sums) : sums.dot;
}

INLINE double TYPED(storing)(enum nm_loop loop, const struct nm_pass *pass)
{
    return HAS_STREAMING && pass->walk.streaming ? TYPED(trials)(loop, true, pass)
                                                 : TYPED(trials)(loop, false, pass);
}

static double TYPED(pass)(const struct nm_pass *pass)
{
    switch (pass->loop) {
    case NM_LOOP_COPY:
        return TYPED(storing)(NM_LOOP_COPY, pass);
    case NM_LOOP_SCALE:
        return TYPED(storing)(NM_LOOP_SCALE, pass);
    case NM_LOOP_ADD:
        return TYPED(storing)(NM_LOOP_ADD, pass);
    case NM_LOOP_TRIAD:
        return TYPED(storing)(NM_LOOP_TRIAD, pass);
    case NM_LOOP_SHIFT:
        return TYPED(trials)(NM_LOOP_SHIFT, false, pass);
    case NM_LOOP_DOT:
        return TYPED(trials)(NM_LOOP_DOT, false, pass);
    default:
        return TYPED(trials)(NM_LOOP_WORDS, false, pass);
    }
}

/* `chains` vectors at a time, each a chain that waits for no other, from vector `at`. Returns where it
 * stopped. The compiler can fold nothing: each chain starts from memory, and factor and addend come at run
 * time. */
INLINE uint64_t TYPED(chains)(int chains, const struct nm_chain *chain, uint64_t at)
{
    SCALAR factor = (SCALAR)chain->factor, addend = (SCALAR)chain->addend;
    for (; at + (uint64_t)chains <= chain->count / LANES; at += (uint64_t)chains) {
        VECTOR *x = (VECTOR *)chain->x + at, values[CHAINS];
        UNROLLED
        for (int i = 0; i < chains; i++)
            values[i] = x[i];
        for (uint32_t step = chain->flops / 2; step; step--) {
            UNROLLED
            for (int i = 0; i < chains; i++)
                values[i] = values[i] * factor + addend;
        }
        if (chain->flops % 2) {
            UNROLLED
            for (int i = 0; i < chains; i++)
                values[i] += addend;
        }
        UNROLLED
        for (int i = 0; i < chains; i++)
            x[i] = values[i];
    }
    return at;
}

static void TYPED(chain)(const struct nm_chain *given)
{
    const struct nm_chain chain = *given;
    SCALAR *x = chain.x, factor = (SCALAR)chain.factor, addend = (SCALAR)chain.addend;
    for (uint64_t trial = 0; trial < chain.trials; trial++) {
        uint64_t at = TYPED(chains)(CHAINS, &chain, 0);
        at = TYPED(chains)(8, &chain, at);
        at = TYPED(chains)(4, &chain, at);
        for (uint64_t i = TYPED(chains)(1, &chain, at) * LANES; i < chain.count; i++) {
            SCALAR value = x[i];
            for (uint32_t step = chain.flops / 2; step; step--)
                value = value * factor + addend;
            x[i] = chain.flops % 2 ? value + addend : value;
        }
        IN_ORDER();
    }
}

#undef VECTOR
#undef LANES
#undef SUMS
