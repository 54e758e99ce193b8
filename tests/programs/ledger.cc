// Ordinary C++ for single-stepping: containers, streams, virtual calls, regular expressions and exceptions. Never ends.
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>

struct Entry {
    virtual ~Entry() = default;
    virtual long apply(long balance) const = 0;
};

struct Deposit : Entry {
    long amount;
    explicit Deposit(long amount) : amount(amount)
    {
    }
    long apply(long balance) const override
    {
        return balance + amount;
    }
};

struct Withdrawal : Deposit {
    using Deposit::Deposit;
    long apply(long balance) const override
    {
        if (amount % 97 == 0)
            throw std::range_error("refused: " + std::to_string(amount));
        return balance - amount;
    }
};

int main()
{
    std::mt19937 random(1);
    const std::regex line(R"((\w+) (in|out) (\d+))");
    for (;;) {
        std::map<std::string, std::vector<std::unique_ptr<Entry>>> accounts;
        for (int i = 0; i < 40; i++) {
            std::ostringstream out;
            out << "account" << random() % 12 << (random() % 3 ? " in " : " out ") << random() % 1000;
            std::string text = out.str();
            std::smatch parts;
            std::regex_match(text, parts, line);
            long amount = std::stol(parts[3]);
            accounts[parts[1]].emplace_back(parts[2] == "in" ? new Deposit(amount) : new Withdrawal(amount));
        }
        std::unordered_map<std::string, long> balances;
        for (const auto &[name, entries] : accounts) {
            for (const auto &entry : entries) {
                try {
                    balances[name] = entry->apply(balances[name]);
                } catch (const std::exception &error) {
                    std::cout << error.what() << '\n';
                }
            }
        }
        std::vector<std::pair<std::string, long>> ranked(balances.begin(), balances.end());
        std::sort(ranked.begin(), ranked.end(), std::greater<>());
        std::cout << ranked[0].first << ' ' << ranked[0].second / 7.0 << '\n';
    }
}
