// Loads, stores and branches that a C library built for the base architecture lacks.
    .arch armv8.5-a+sve
    ldaddal x1, x2, [x3]
    stadd w1, [x3]
    swpb w1, w2, [sp]
    casal x1, x2, [x3]
    casp x0, x1, x2, x3, [x4]
    ldapr w1, [x2]
    ldapur x1, [x2, #-8]
    stlurh w1, [x2, #6]
    ldaxp x1, x2, [x3]
    stlxp w0, x1, x2, [x3]
    ldraa x1, [x2, #-16]!
    ldpsw x1, x2, [x3], #8
    ldnp q0, q1, [x3, #32]
    ldrsb w1, [x2, w3, sxtw]
    ldr q1, [x2, x3, lsl #4]
    ld4 {v0.4s-v3.4s}, [x1], #64
    st2 {v0.d, v1.d}[1], [x1], #16
    ld3r {v0.4h-v2.4h}, [x1], #6
    ld1 {v0.16b}, [x1], x2
    fjcvtzs w1, d0
    smov x1, v0.h[2]
    blraa x1, x2
    braaz x1
    retaa
