/* Loops that each stall on one known member of a class. usage: loops STEPS */
#include <memory>
#include <vector>

#include "chase.h"

namespace zoo
{
struct Named {
    virtual ~Named() = default;
    long name[2];
};

struct Linked {
    long spare;
    unsigned partner;
};

class Animal : public Named, public Linked
{
  public:
    long mother;
    long age[2];
};
} // namespace zoo

template <typename T> struct Box {
    T spare[6];
    T inside;
    T open() const
    {
        return inside;
    }
};

struct Shelf {
    long size;
    std::vector<Box<long>> boxes;
    LOOP long by_method(long steps) const
    {
        long i = 0;
        while (steps--)
            i = boxes[i].open();
        return i;
    }
};

LOOP static long in_base(const zoo::Animal *animals, long steps)
{
    unsigned i = 0;
    while (steps--)
        i = animals[i].partner;
    return i;
}

LOOP static long in_vector(const std::vector<zoo::Animal> &animals, long steps)
{
    long i = 0;
    while (steps--)
        i = animals[i].mother;
    return i;
}

struct Page {
    long spare[5];
    long turn;
};

LOOP static long by_smart_pointer(const std::unique_ptr<Page[]> &pages, long steps)
{
    long i = 0;
    while (steps--)
        i = pages[i].turn;
    return i;
}

int main(int, char **argv)
{
    long steps = steps_from(argv);
    std::vector<zoo::Animal> animals(COUNT);
    LINK(animals[i].mother, animals[i].partner = next);
    sink = in_base(animals.data(), steps);
    sink = in_vector(animals, steps);
    Shelf shelf{COUNT, std::vector<Box<long>>(COUNT)};
    LINK(shelf.boxes[i].inside, next);
    sink = shelf.by_method(steps);
    auto pages = std::make_unique<Page[]>(COUNT);
    LINK(pages[i].turn, next);
    sink = by_smart_pointer(pages, steps);
}
