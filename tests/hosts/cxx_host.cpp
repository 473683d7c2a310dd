// A C++17 host: static initialisers, namespaces, templates, standard threads and containers, and exceptions.
#include "workload.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace shop
{

template <typename First, typename Second> struct couple {
    LULL_REF(First) first;
    LULL_REF(Second) second;
    bool intact() const
    {
        return necklace_intact(LULL_GET(this, first)) && !strcmp(LULL_GET(this, second), "label");
    }
};
using parcel = couple<bead, char>;
LULL_TYPE(parcel, first, second);

using handle = std::unique_ptr<lull_handle, decltype(&lull_handle_free)>;

static handle wrap()
{
    parcel *fresh = LULL_NEW(parcel);
    LULL_SET(fresh, first, necklace_new());
    LULL_SET(fresh, second, lull_strdup("label"));
    return {lull_handle_new(fresh), lull_handle_free};
}

static bool intact(const handle &kept)
{
    return static_cast<const parcel *>(lull_handle_get(kept.get()))->intact();
}

} // namespace shop

// Made before main, and freed after it.
static const int started = lull_init(HEAP_OPTIONS);
static const shop::handle early = shop::wrap();

static void throw_through_a_blocking_and_a_managed_call()
{
    bead *kept = necklace_new();
    bool caught = false;
    try {
        lull_call_blocking(
            [](void *) {
                return lull_call_managed(
                    [](void *) -> void * {
                        necklace_new();
                        throw std::runtime_error("thrown");
                    },
                    nullptr);
            },
            nullptr);
    } catch (const std::runtime_error &) {
        caught = true;
    }
    make_and_check(nullptr);
    REQUIRE(caught && necklace_intact(kept));
    lull_thread_detach(); // aborts if the thread still seems to be in either call
}

static int overloaded(int number)
{
    return number + 1;
}

static double overloaded(double number)
{
    return number / 2;
}

static long convert(bool flag, double number, const char *absent) noexcept
{
    return absent ? -1 : flag + static_cast<long>(number * 10);
}

static std::string &append(std::string &text, const std::string &more, std::unique_ptr<char> last)
{
    return text += more + *last;
}

static bool allocate_in_a_managed_call()
{
    auto allocate = [](int count) { return count == 2 && necklace_intact(necklace_new()); };
    return LULL_MANAGED(allocate, 2);
}

static void pass_arguments_as_a_plain_call_does()
{
    volatile int flags = 0x1000;
    REQUIRE(LULL_BLOCKING(convert, flags, 2, NULL) == 21);
    REQUIRE(LULL_BLOCKING(overloaded, 2) == 3 && LULL_BLOCKING(overloaded, 3.0F) == 1.5);
    REQUIRE(LULL_BLOCKING(std::to_string, 42) == "42");
    std::string text = "a";
    REQUIRE(&LULL_BLOCKING(append, text, "b", std::make_unique<char>('c')) == &text && text == "abc");
    char line[16];
    REQUIRE(LULL_BLOCKING(snprintf, line, sizeof line, "%.1f %d", 1.5F, 'a') == 6 && !strcmp(line, "1.5 97"));
    REQUIRE(LULL_BLOCKING(allocate_in_a_managed_call));
}

int main()
{
    REQUIRE(started == 0);
    pass_arguments_as_a_plain_call_does();
    std::vector<shop::handle> parcels;
    std::vector<std::thread> threads;
    for (int i = 0; i < THREADS; i++) {
        parcels.push_back(shop::wrap());
        threads.emplace_back([] {
            thread_local const shop::handle own = shop::wrap(); // its destructor attaches the thread again
            throw_through_a_blocking_and_a_managed_call();
            REQUIRE(shop::intact(own));
        });
    }
    for (std::thread &each : threads)
        each.join(); // not declared, so pauses signal this thread
    for (const shop::handle &each : parcels)
        REQUIRE(shop::intact(each));
    REQUIRE(shop::intact(early) && lull_stats_get().threads == 1);
}
