// A chase through a member of a base class.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

namespace scene
{
struct Named {
    virtual ~Named() = default;
    char name[56] = {};
};

class Shape;

struct Linked {
    long mark = 0;
    Shape *next = nullptr;
};

class Shape : public Named, public Linked
{
  public:
    double sides[16] = {};
};

__attribute__((noinline)) Shape *last_of(Shape *shape, long steps)
{
    while (steps--)
        shape = shape->next;
    return shape;
}
} // namespace scene

int main(int, char **words)
{
    const unsigned count = 1 << 18;
    std::vector<scene::Shape> shapes(count);
    for (unsigned i = 0; i < count; i++)
        shapes[i].next = &shapes[(i * 1664525U + 1013904223U) % count];
    scene::Shape *at = shapes.data();
    std::puts("ready");
    std::fflush(stdout);
    double end =
        static_cast<double>(std::clock()) + std::strtod(words[1], nullptr) * CLOCKS_PER_SEC;
    while (static_cast<double>(std::clock()) < end)
        at = scene::last_of(at, 100000);
    return !at;
}
