/* As structures.c, with classes and the standard containers. */
#include <algorithm>
#include <cstdio>
#include <cxxabi.h>
#include <deque>
#include <list>
#include <map>
#include <typeinfo>
#include <unordered_map>
#include <vector>

static FILE *objects;
static volatile long sink;

template <typename T> T *listed(T *object, size_t count = 1)
{
    fprintf(objects, "%zu %zu %s\n", reinterpret_cast<size_t>(object), count * sizeof(T),
            abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr));
    return object;
}

/* Lists each node and the value inside it, and never uses an address twice. */
template <typename T> struct Listing {
    using value_type = T;
    Listing() = default;
    template <typename U> Listing(const Listing<U> &)
    {
    }
    T *allocate(size_t count)
    {
        return listed(static_cast<T *>(operator new(count * sizeof(T))), count);
    }
    void deallocate(T *, size_t)
    {
    }
    template <typename U, typename... Arguments> void construct(U *place, Arguments &&...arguments)
    {
        new (listed(place)) U(std::forward<Arguments>(arguments)...);
    }
};

struct Trade {
    long price;
    int volume, venue;
    double fee;
};

struct Position {
    long shares = 0, cost = 0;
};

struct Audited {
    int audits = 0;
};

struct Rule {
    virtual long apply(const Trade &trade) = 0;
    long applied = 0;
};

struct Cap : Audited, Rule {
    long limit = 50;
    long apply(const Trade &trade) override
    {
        audits++;
        return std::min(limit, trade.price);
    }
};

struct Rebate : Rule {
    double rate = 0.5;
    long apply(const Trade &trade) override
    {
        return static_cast<long>(rate * trade.fee);
    }
};

struct Desk {
    std::vector<Trade, Listing<Trade>> trades;
    std::map<int, Position, std::less<int>, Listing<std::pair<const int, Position>>> positions;
    std::unordered_map<long, int, std::hash<long>, std::equal_to<long>, Listing<std::pair<const long, int>>> seen;
    std::list<Position, Listing<Position>> history;
    std::deque<Trade, Listing<Trade>> recent;
    std::vector<Rule *, Listing<Rule *>> rules;

    __attribute__((noinline)) long settle()
    {
        long sum = 0;
        for (Trade &trade : trades) {
            trade.price = (trade.price * 37 + 11) % 101;
            Position &position = positions.find(trade.venue)->second;
            position.shares += trade.volume;
            position.cost += trade.price;
            sum += seen.count(trade.price);
            for (Rule *rule : rules)
                sum += rule->apply(trade) + rule->applied++;
        }
        std::sort(trades.begin(), trades.end(), [](const Trade &a, const Trade &b) { return a.price < b.price; });
        history.splice(history.begin(), history, std::prev(history.end()));
        for (const Position &position : history)
            sum += position.cost;
        for (const Trade &trade : recent)
            sum += trade.volume;
        return sum;
    }
};

int main()
{
    objects = fopen("objects", "w");
    Desk *desk = listed(new Desk);
    for (int i = 0; i < 24; i++) {
        desk->trades.push_back({i, i, i % 7, 1.5});
        desk->recent.push_back(desk->trades.back());
        desk->positions[i % 7].shares = desk->seen[i * 4] = i;
        desk->history.emplace_back();
    }
    desk->rules.push_back(listed(new Cap));
    desk->rules.push_back(listed(new Rebate));
    fflush(objects);
    for (;;)
        sink = desk->settle();
}
