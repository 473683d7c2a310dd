/* A library that knows nothing of lull, with a global and thread-locals. It is built in each model of those. */
static void *global;
static __thread void *thread_locals[4];

void **library_place(int is_thread_local);

void **library_place(int is_thread_local)
{
    return is_thread_local ? &thread_locals[3] : &global;
}
