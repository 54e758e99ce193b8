/* Accesses that the offset alone cannot name, and some that nothing can. */
struct flags {
    unsigned low : 4, middle : 9, high : 19;
    unsigned long long wide : 40, rest : 24;
};

unsigned read_bits(const struct flags *flags)
{
    return flags->middle;
}

void update_bits(struct flags *flags)
{
    flags->middle++;
}

unsigned long long read_wide_bits(const struct flags *flags)
{
    return flags->wide;
}

struct variant {
    int tag;
    union {
        long whole;
        double real;
    };
};

double add_real(const struct variant *variant, double more)
{
    return variant->real + more;
}

long add_whole(const struct variant *variant, long more)
{
    return variant->whole + more;
}

void copy_either(struct variant *to, const struct variant *from)
{
    to->whole = from->whole;
}

struct tagged {
    struct variant variant;
    long extra;
};

long cast_without_variable(const struct variant *variant)
{
    return ((const struct tagged *)variant)->extra;
}

long through_void(const void *pointer)
{
    return ((const struct tagged *)pointer)->variant.tag;
}
