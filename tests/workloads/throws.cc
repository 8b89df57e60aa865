// Calls `shop::Cart::add(int)` 30 times, of which 10 throw, and its overload 5 times.
#include <cstdio>
#include <stdexcept>

namespace shop
{
struct Cart {
    int items = 0;
    __attribute__((noipa)) void add(int count)
    {
        if (count % 3 == 0)
            throw std::invalid_argument("sold out");
        items += count;
    }
    __attribute__((noipa)) void add(int count, double share)
    {
        items += static_cast<int>(count * share);
    }
};
} // namespace shop

int main()
{
    shop::Cart cart;
    int caught = 0;
    for (int i = 0; i < 30; i++) {
        try {
            cart.add(i);
        } catch (const std::exception &) {
            caught++;
        }
    }
    for (int i = 0; i < 5; i++)
        cart.add(i, 0.5);
    std::printf("caught %d\n", caught);
}
