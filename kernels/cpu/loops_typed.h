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

/* One block: stored to `out`, or added to `sums`. */
INLINE void TYPED(step)(enum nm_loop loop, bool streaming, VECTOR *out, const VECTOR *x, const VECTOR *y,
                        SCALAR scalar, VECTOR *sums)
{
    UNROLLED
    for (int i = 0; i < BLOCK; i += 2) {
        if (loop == NM_LOOP_WORDS) {
            sums[i] = (VECTOR)((words)sums[i] + (words)x[i]);
            sums[i + 1] = (VECTOR)((words)sums[i + 1] + (words)x[i + 1]);
        } else if (loop == NM_LOOP_DOT) {
            sums[i] += x[i] * y[i];
            sums[i + 1] += x[i + 1] * y[i + 1];
        } else {
            VECTOR first = TYPED(combine)(loop, x + i, y + i, scalar);
            VECTOR second = TYPED(combine)(loop, x + i + 1, y + i + 1, scalar);
            if (streaming) {
                STREAM_PAIR(out + i, first, second);
            } else {
                out[i] = first;
                __asm__ volatile(""
                                 :
                                 : "m"(out[i])); /* keeps stores in order, and a copy from becoming memcpy */
                out[i + 1] = second;
            }
        }
    }
}

/* Vectors `from` to `to` of each of `ways` parts, which lie `stride` vectors apart. */
INLINE void TYPED(walk)(enum nm_loop loop, bool streaming, const struct nm_pass *pass, unsigned ways,
                        uint64_t stride, uint64_t from, uint64_t to, VECTOR *sums)
{
    VECTOR *out = pass->out;
    const VECTOR *x = pass->x, *y = pass->y;
    SCALAR scalar = (SCALAR)pass->scalar;
    unsigned ahead = pass->walk.prefetch;
    if (ways == 1 && !ahead) {
        for (uint64_t i = from; i < to; i += BLOCK)
            TYPED(step)(loop, streaming, out + i, x + i, y + i, scalar, sums);
        return;
    }
    for (uint64_t start = from; start < to; start += BLOCK) {
        for (uint64_t way = 0, i = start; way < ways; way++, i += stride) {
            if (ahead)
                prefetch_block(x + i, ahead);
            if (ahead && reads_y(loop))
                prefetch_block(y + i, ahead);
            TYPED(step)(loop, streaming, out + i, x + i, y + i, scalar, sums);
        }
    }
}

/* The elements from `from` on, one by one. */
INLINE void TYPED(finish)(enum nm_loop loop, const struct nm_pass *pass, uint64_t from, double *dot,
                          uint32_t *word_sum)
{
    SCALAR *out = pass->out, scalar = (SCALAR)pass->scalar;
    const SCALAR *x = pass->x, *y = pass->y;
    for (uint64_t i = from; i < pass->count; i++) {
        uint32_t halves[2] = {0};
        if (loop == NM_LOOP_WORDS) {
            memcpy(halves, &x[i], sizeof x[i]);
            *word_sum += halves[0] + halves[1];
        } else if (loop == NM_LOOP_DOT) {
            *dot += x[i] * y[i];
        } else {
            VECTOR one_x = {x[i]}, one_y = {reads_y(loop) ? y[i] : 0};
            out[i] = TYPED(combine)(loop, &one_x, &one_y, scalar)[0];
        }
    }
}

INLINE double TYPED(flush)(VECTOR *sums)
{
    double total = 0;
    UNROLLED
    for (int i = 0; i < BLOCK; i++) {
        VECTOR sum = sums[i];
        for (size_t lane = 0; lane < LANES; lane++)
            total += sum[lane];
        sums[i] = (VECTOR){0};
    }
    return total;
}

INLINE uint32_t TYPED(add_words)(const VECTOR *sums)
{
    words all = {0};
    uint32_t total = 0;
    UNROLLED
    for (int i = 0; i < BLOCK; i++)
        all += (words)sums[i];
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof total; lane++)
        total += all[lane];
    return total;
}

INLINE double TYPED(trials)(enum nm_loop loop, bool streaming, const struct nm_pass *given)
{
    const struct nm_pass pass = *given;
    unsigned ways = pass.walk.ways;
    uint64_t blocks = pass.count / (BLOCK * LANES), part = blocks / ways;
    /* Parts of a power of two would share cache sets and memory banks. */
    part -= ways > 1 && part > 64 ? (part + 64 - 5) % 64 : 0;
    uint64_t stride = part * BLOCK, span = loop == NM_LOOP_DOT ? STEPS_PER_FLUSH * BLOCK : stride;
    VECTOR sums[BLOCK] = {0};
    double dot = 0;
    uint32_t word_sum = 0;
    for (uint64_t trial = 0; trial < pass.trials; trial++) {
        for (uint64_t from = 0; from < stride; from += span) {
            TYPED(walk)(loop, streaming, &pass, ways, stride, from, NM_MIN(from + span, stride), sums);
            if (loop == NM_LOOP_DOT && from + span < stride)
                dot += TYPED(flush)(sums);
        }
        TYPED(walk)(loop, streaming, &pass, 1, 0, ways * stride, blocks * BLOCK, sums);
        TYPED(finish)(loop, &pass, blocks * BLOCK * LANES, &dot, &word_sum);
        if (loop == NM_LOOP_DOT)
            dot += TYPED(flush)(sums);
        END_OF_TRIAL();
    }
    if (streaming)
        STREAM_FENCE();
    return loop == NM_LOOP_WORDS ? word_sum + TYPED(add_words)(sums) : dot;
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
        END_OF_TRIAL();
    }
}

#undef VECTOR
#undef LANES
