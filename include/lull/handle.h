/* Handles for C++. lull.h includes this. */
#ifndef LULL_HANDLE_H
#define LULL_HANDLE_H

#include "../lull.h"

#ifdef __cplusplus
extern "C++" {
#include <new>

namespace lull
{

/* Owns a lull_handle, and so keeps a T alive from a global, a container or a lambda. It is copied, moved and assigned
 * as a pointer is. If there is no room for a handle it throws std::bad_alloc, or aborts without exceptions. */
template <typename T> class handle
{
  public:
    constexpr handle() noexcept = default;
    handle(T *object) : root_(object ? make(object) : nullptr)
    {
    }
    handle(const handle &other) : handle(other.get())
    {
    }
    handle(handle &&other) noexcept : root_(other.root_)
    {
        other.root_ = nullptr;
    }
    ~handle()
    {
        if (root_)
            lull_handle_free(root_);
    }

    handle &operator=(handle other) noexcept
    {
        lull_handle *old = root_;
        root_ = other.root_;
        other.root_ = old;
        return *this;
    }

    T *get() const noexcept
    {
        return root_ ? static_cast<T *>(lull_handle_get(root_)) : nullptr;
    }
    T *operator->() const noexcept
    {
        return get();
    }
    std::add_lvalue_reference_t<T> operator*() const noexcept
    {
        return *get();
    }
    explicit operator bool() const noexcept
    {
        return root_ != nullptr;
    }
    friend bool operator==(const handle &first, const handle &second) noexcept
    {
        return first.get() == second.get();
    }
    friend bool operator!=(const handle &first, const handle &second) noexcept
    {
        return !(first == second);
    }

  private:
    static lull_handle *make(T *object)
    {
        if (lull_handle *root = lull_handle_new(object))
            return root;
#ifdef __cpp_exceptions
        throw std::bad_alloc();
#else
        abort();
#endif
    }

    lull_handle *root_ = nullptr;
};

} // namespace lull
}
#endif

#endif
