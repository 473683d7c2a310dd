/* INV-NEAR-REGISTERS: libc's calls on objects, with a pause before every instruction, do what they do on plain memory.
 * LULL_TEST_SWEEP=N tries N times as many lengths and alignments. */
#include "tests/harness/stepping.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <search.h>
#include <strings.h>
#include <wchar.h>
#if CAN_STEP
#include <sys/platform/x86.h>
#endif

/* The calls are the subject, unbounded ones too. */
/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.*,bugprone-not-null-terminated-result) */

enum { PAGE_BYTES = 4096, MOST_BYTES = 20 * KIB };

/* Both operands start as the same `n` characters and a terminator. A call returns a number or a place in the first. */
enum {
    WIDE = 1,
    PLACE = 2,
    APPENDS = 4,  /* the first operand has room for both */
    BLANK = 8,    /* it starts with other contents */
    DIGITS = 16,  /* the characters are digits, not letters */
    WIDENS = 32,  /* the first operand is wide, the second is not */
    NARROWS = 64, /* the reverse */
};

static int by_character(const void *first, const void *second)
{
    return *(const char *)first - *(const char *)second;
}

static int by_character_r(const void *first, const void *second, void *key)
{
    return by_character(first, second) * (*(const char *)key ? 1 : -1);
}

static int sign(int order)
{
    return (order > 0) - (order < 0);
}

/* Keeps the compiler from putting another call in the place of the one that is named. */
#define REAL(function) ((__typeof__(&(function)))lull_opaque_((void *)(function)))

/* Those that have a version for each kind of processor. The text ends in its only 'z'. */
#define VECTOR_CALLS(X)                                              \
    X(memchr, PLACE, REAL(memchr)(a, 'z', n))                        \
    X(memchr_absent, 0, !REAL(memchr)(a, 0xDB, n))                   \
    X(memrchr, PLACE, REAL(memrchr)(a, 'A', n))                      \
    X(rawmemchr, PLACE, REAL(rawmemchr)(a, 0))                       \
    X(memcmp, 0, sign(REAL(memcmp)(a, b, n)))                        \
    X(memcmpeq, 0, !__memcmpeq(a, b, n))                             \
    X(memcpy, BLANK, !REAL(memcpy)(a, b, n))                         \
    X(mempcpy, BLANK | PLACE, REAL(mempcpy)(a, b, n))                \
    X(memmove_up, 0, !REAL(memmove)((char *)a + 1, a, n))            \
    X(memmove_down, 0, !REAL(memmove)(a, (char *)a + 1, n))          \
    X(memset, 0, !REAL(memset)(a, '-', n))                           \
    X(strlen, 0, REAL(strlen)(a))                                    \
    X(strnlen, 0, REAL(strnlen)(a, n + 1000))                        \
    X(strchr, PLACE, REAL(strchr)(a, 'z'))                           \
    X(strchrnul, PLACE, REAL(strchrnul)(a, '-'))                     \
    X(strrchr, PLACE, REAL(strrchr)(a, 'A'))                         \
    X(strcmp, 0, sign(REAL(strcmp)(a, b)))                           \
    X(strncmp, 0, sign(REAL(strncmp)(a, b, n + n % 2 * 1000)))       \
    X(strcasecmp, 0, sign(REAL(strcasecmp)(a, b)))                   \
    X(strncasecmp, 0, sign(REAL(strncasecmp)(a, b, n)))              \
    X(strcpy, BLANK, !REAL(strcpy)(a, b))                            \
    X(stpcpy, BLANK | PLACE, REAL(stpcpy)(a, b))                     \
    X(strncpy, BLANK | APPENDS, !REAL(strncpy)(a, b, n + n % 2 * n)) \
    X(stpncpy, BLANK | PLACE, REAL(stpncpy)(a, b, n))                \
    X(strcat, APPENDS, !REAL(strcat)(a, b))                          \
    X(strncat, APPENDS, !REAL(strncat)(a, b, n))                     \
    X(wcslen, WIDE, REAL(wcslen)(a))                                 \
    X(wcsnlen, WIDE, REAL(wcsnlen)(a, n + 1000))                     \
    X(wcschr, WIDE | PLACE, REAL(wcschr)(a, 'z'))                    \
    X(wcsrchr, WIDE | PLACE, REAL(wcsrchr)(a, 'A'))                  \
    X(wcscmp, WIDE, sign(REAL(wcscmp)(a, b)))                        \
    X(wcsncmp, WIDE, sign(REAL(wcsncmp)(a, b, n)))                   \
    X(wcscpy, WIDE | BLANK, !REAL(wcscpy)(a, b))                     \
    X(wmemchr, WIDE | PLACE, REAL(wmemchr)(a, 'z', n))               \
    X(wmemcmp, WIDE, sign(REAL(wmemcmp)(a, b, n)))                   \
    X(wmemset, WIDE, !REAL(wmemset)(a, '-', n))

/* The same, but some versions take several steps for each character. */
#define SCANNING_CALLS(X)                      \
    X(strspn, 0, REAL(strspn)(a, "Abcdefghi")) \
    X(strcspn, 0, REAL(strcspn)(a, "z-"))      \
    X(strpbrk, PLACE, REAL(strpbrk)(a, "z-"))  \
    X(strstr, PLACE, REAL(strstr)(a, (char *)b + n - (n + 3) / 4))

static uintptr_t count_tokens(char *text)
{
    uintptr_t count = 0;
    for (const char *token = strtok(text, "c"); token; token = strtok(NULL, "c"))
        count++;
    return count;
}

static uintptr_t take_copy(char *copy)
{
    uintptr_t sum = 0;
    for (const char *next = copy; *next; next++)
        sum = sum * 31 + (unsigned char)*next;
    free(copy);
    return sum;
}

static uintptr_t print_to_new(const char *text)
{
    char *copy;
    return asprintf(&copy, "<%s>", text) < 0 ? 0 : take_copy(copy);
}

static FILE *stream;

static uintptr_t pass_through_stream(char *to, const char *from, size_t length)
{
    rewind(stream);
    if (length % 2)
        fprintf(stream, "%s\n", from);
    else
        fwrite(from, 1, length, stream);
    rewind(stream);
    return length % 2 ? !fgets(to, (int)length + 1, stream) : fread(to, 1, length, stream);
}

/* Those that are written in C, on top of the others. */
#define PORTABLE_CALLS(X)                                                                      \
    X(memccpy, BLANK | PLACE, REAL(memccpy)(a, b, 'z', n))                                     \
    X(memmem, PLACE, REAL(memmem)(a, n, (char *)b + n / 2, n - n / 2))                         \
    X(explicit_bzero, 0, (REAL(explicit_bzero)(a, n), 0))                                      \
    X(swab, BLANK, (REAL(swab)(b, a, (ssize_t)n), 0))                                          \
    X(strcasestr, PLACE, REAL(strcasestr)(a, (char *)b + n - (n + 7) / 8))                     \
    X(strcoll, 0, sign(REAL(strcoll)(a, b)))                                                   \
    X(strxfrm, BLANK, REAL(strxfrm)(a, b, n + 1))                                              \
    X(strverscmp, DIGITS, sign(REAL(strverscmp)(a, b)))                                        \
    X(strdup, 0, take_copy(REAL(strdup)(a)))                                                   \
    X(strndup, 0, take_copy(REAL(strndup)(a, n / 2)))                                          \
    X(strsep, PLACE, REAL(strsep)(&(char *){a}, "z"))                                          \
    X(strtok_r, PLACE, REAL(strtok_r)(a, "Az", &(char *){NULL}))                               \
    X(strtok, 0, count_tokens(a))                                                              \
    X(fnmatch, 0, REAL(fnmatch)(a, b, 0))                                                      \
    X(wcsncpy, WIDE | BLANK, !REAL(wcsncpy)(a, b, n))                                          \
    X(wcpcpy, WIDE | BLANK | PLACE, REAL(wcpcpy)(a, b))                                        \
    X(wcscat, WIDE | APPENDS, !REAL(wcscat)(a, b))                                             \
    X(wcsncat, WIDE | APPENDS, !REAL(wcsncat)(a, b, n))                                        \
    X(wcscasecmp, WIDE, sign(REAL(wcscasecmp)(a, b)))                                          \
    X(wcscoll, WIDE, sign(REAL(wcscoll)(a, b)))                                                \
    X(wcsstr, WIDE | PLACE, REAL(wcsstr)(a, (wchar_t *)b + n - (n + 3) / 4))                   \
    X(wcscspn, WIDE, REAL(wcscspn)(a, (wchar_t *)b + n - 1))                                   \
    X(wmemcpy, WIDE | BLANK, !REAL(wmemcpy)(a, b, n))                                          \
    X(wmemmove, WIDE, !REAL(wmemmove)((wchar_t *)a + 1, a, n))                                 \
    X(mbstowcs, WIDENS | BLANK, REAL(mbstowcs)(a, b, n + 1))                                   \
    X(wcstombs, NARROWS | BLANK, REAL(wcstombs)(a, b, n + 1))                                  \
    X(mbrtowc, WIDENS | BLANK, REAL(mbrtowc)(a, b, n, &(mbstate_t){0}))                        \
    X(strtol, DIGITS, REAL(strtol)((char *)a + n / 2, NULL, 10))                               \
    X(strtod, DIGITS, REAL(strtod)(a, NULL) / REAL(strtod)((char *)b + n - 1, NULL) > 1e9)     \
    X(wcstol, WIDE | DIGITS, REAL(wcstol)((wchar_t *)a + n / 2, NULL, 10))                     \
    X(inet_ntop, BLANK, n > 16 && !REAL(inet_ntop)(AF_INET, b, a, (socklen_t)n))               \
    X(bsearch, PLACE, REAL(bsearch)((char *)b + n - 1, a, n, 1, by_character))                 \
    X(lfind, PLACE, REAL(lfind)((char *)b + n - 1, a, &n, 1, by_character))                    \
    X(qsort, 0, (qsort(a, n / 4, 4, by_character), 0))                                         \
    X(qsort_r, WIDE, (qsort_r(a, n / 10, 40, by_character_r, b), 0))                           \
    X(snprintf, BLANK, REAL(snprintf)(a, n + 1, "%zu%-5s", n, (char *)b))                      \
    X(snprintf_positional, BLANK, REAL(snprintf)(a, n + 1, "%2$.*1$s", (int)n / 2, (char *)b)) \
    X(snprintf_format, BLANK, REAL(snprintf)(a, n + 1, b, 0))                                  \
    X(snprintf_wide, NARROWS | BLANK, REAL(snprintf)(a, n + 1, "%ls", (wchar_t *)b))           \
    X(sprintf, BLANK, REAL(sprintf)(a, "%s", (char *)b))                                       \
    X(asprintf, 0, print_to_new(a))                                                            \
    X(swprintf, WIDE | BLANK, REAL(swprintf)(a, n + 1, L"%ls", (wchar_t *)b))                  \
    X(strftime, BLANK, REAL(strftime)(a, n + 1, b, &(struct tm){0}))                           \
    X(sscanf, BLANK, REAL(sscanf)(b, "%s", (char *)a))                                         \
    X(swscanf, WIDE | BLANK, REAL(swscanf)(b, L"%ls", (wchar_t *)a))                           \
    X(streams, BLANK, pass_through_stream(a, b, n))

#define DEFINE(name, traits, expression)                     \
    static uintptr_t call_##name(void *a, void *b, size_t n) \
    {                                                        \
        (void)b, (void)n;                                    \
        return (uintptr_t)(expression);                      \
    }
VECTOR_CALLS(DEFINE)
SCANNING_CALLS(DEFINE)
PORTABLE_CALLS(DEFINE)

/* NOLINTEND(clang-analyzer-security.insecureAPI.*,bugprone-not-null-terminated-result) */

typedef struct libc_call {
    const char *name;
    stepped_function *function;
    unsigned traits;
} libc_call;

#define ROW(name, traits, expression) {#name, call_##name, traits},
static const libc_call vector_calls[] = {VECTOR_CALLS(ROW)}, scanning_calls[] = {SCANNING_CALLS(ROW)},
                       portable_calls[] = {PORTABLE_CALLS(ROW)};

/* Text that fills its object, but for less than a word at either end. */
typedef struct operand {
    lull_handle *object;
    size_t skew, bytes;
    char *twin; /* in plain memory, at the same place in a page */
} operand;

static char *text_of(const operand *text)
{
    return (char *)lull_handle_get(text->object) + text->skew;
}

static void write_text(char *to, size_t length, size_t width, unsigned traits)
{
    for (size_t i = 0; i <= length; i++) {
        wchar_t letter = i == length - 1 ? 'z' : i ? 'b' + (wchar_t)(i * i / 3 % 8) : 'A';
        wchar_t character = i == length ? 0 : traits & BLANK ? '?' : traits & DIGITS ? '1' + letter % 9 : letter;
        memcpy(to + i * width, &character, width);
    }
}

static operand operand_new(int index, size_t length, size_t page_offset, unsigned traits)
{
    static _Alignas(PAGE_BYTES) char twins[2][MOST_BYTES + PAGE_BYTES];
    size_t width = traits & (WIDE | (index ? NARROWS : WIDENS)) ? sizeof(wchar_t) : 1;
    page_offset -= page_offset % width;
    traits &= index ? ~(unsigned)(BLANK | APPENDS) : ~0U;
    operand text = {.skew = page_offset % 8,
                    .bytes = ((traits & APPENDS ? 2 : 1) * length + 1) * width,
                    .twin = twins[index] + page_offset};
    text.object = isolated_bytes_new(text.skew + text.bytes, page_offset - text.skew);
    memset(text.twin, 0, text.bytes);
    write_text(text.twin, length, width, traits);
    memcpy(text_of(&text), text.twin, text.bytes);
    return text;
}

static uintptr_t outcome(const libc_call *call, uintptr_t result, const char *first)
{
    return call->traits & PLACE && result ? result - (uintptr_t)first + 1 : result;
}

static void expect_same_as_on_plain_memory(const libc_call *call, size_t length, size_t offset, size_t other_offset)
{
    operand first = operand_new(0, length, offset, call->traits);
    operand second = operand_new(1, length, other_offset, call->traits);
    uintptr_t expected = outcome(call, call->function(first.twin, second.twin, length), first.twin);
    stepped_call run = {call->function, text_of(&first), text_of(&second), length, .keeps_pausing = true};
    step_through(&run);
    ck_assert_msg(run.pauses > (CAN_STEP ? 2 : 0) && outcome(call, run.result, text_of(&first)) == expected &&
                      !memcmp(text_of(&first), first.twin, first.bytes) &&
                      !memcmp(text_of(&second), second.twin, second.bytes),
                  "%s went wrong in %zu pauses, on %zu characters at offsets %zu and %zu", call->name, run.pauses,
                  length, offset, other_offset);
    ck_assert_int_ne(lull_space_of(lull_handle_get(first.object)), LULL_SPACE_OLD); /* or it could not have moved */
    lull_handle_free(first.object);
    lull_handle_free(second.object);
}

/* Anywhere, or so that the page ends in the first vector or later in the text. */
static size_t choose_offset(uint64_t *seed, size_t bytes)
{
    const size_t reaches[] = {PAGE_BYTES, 32, bytes % PAGE_BYTES + 1};
    return PAGE_BYTES - 1 - random_below(seed, reaches[random_below(seed, LENGTH_OF(reaches))]);
}

/* Each call gets one length from each of `shapes` equal parts of the range up to `most_bytes`. */
static void sweep(const libc_call *calls, size_t count, size_t shapes, size_t most_bytes)
{
    for (const libc_call *call = calls; call < calls + count; call++) {
        uint64_t seed = 1 + (uint64_t)(call - calls);
        for (size_t shape = 0; shape < sweep_factor() * shapes; shape++) {
            size_t bytes = shape % shapes * (most_bytes / shapes) + random_below(&seed, most_bytes / shapes);
            size_t offset = choose_offset(&seed, bytes), other_offset = choose_offset(&seed, bytes);
            size_t length = 1 + (call->traits & WIDE ? bytes / sizeof(wchar_t) : bytes);
            expect_same_as_on_plain_memory(call, length, offset, other_offset);
        }
    }
}

enum {
    ROW_BYTES = 600,
    MOST_ROWS = 130
}; /* so long that no register is near two; so many that libc would use malloc */

static int by_stamp(const void *first, const void *second)
{
    return memcmp(*(void *const *)first, *(void *const *)second, 1);
}

/* Moves or sorts a local array of pointers, and returns how many of them then lead to the row that they should. */
static uintptr_t rearrange_rows(void *all, void *sorts, size_t count)
{
    unsigned char *rows[MOST_ROWS + 1];
    lull_set_no_safepoint_(lull_self_(), 1); /* or each row would come to be pinned in a region of its own */
    for (size_t i = 0; i < count; i++)
        rows[i] = lull_array_get(all, sorts ? i * 7 % count : i);
    lull_set_no_safepoint_(lull_self_(), 0);
    if (sorts) {
        qsort(rows, count, sizeof *rows, by_stamp);
    } else {
        REAL(memmove)(rows + 1, rows, count * sizeof *rows);
        REAL(memmove)(rows, rows + 1, count * sizeof *rows);
    }
    uintptr_t right = 0;
    for (size_t i = 0; i < count; i++)
        right += rows[i] == lull_array_get(all, i);
    return right;
}

static void expect_rows_kept(size_t count, bool sorts)
{
    lull_array *all = lull_array_new(count);
    for (size_t i = 0; i < count; i++)
        lull_array_set(all, i, memset(lull_alloc_bytes(ROW_BYTES), (int)i, ROW_BYTES));
    stepped_call run = {rearrange_rows, all, sorts ? "yes" : NULL, count, .keeps_pausing = true};
    step_through(&run);
    ck_assert_uint_ge(run.pauses, CAN_STEP ? count : 1);
    ck_assert_uint_eq(run.result, count);
}

REGISTERED_TEST(sorting_keeps_the_pointers_of_a_local_array, 0, 1, true)
{
    start_stepping_heap(SERIAL, UNVERIFIED);
    expect_rows_kept(9, true);
    expect_rows_kept(MOST_ROWS, true);
    stop_heap();
}

static void sweep_processors_versions(void)
{
    const libc_call copies[] = {{"memcpy", call_memcpy, BLANK}, {"memset", call_memset, 0}};
    start_stepping_heap(SERIAL, UNVERIFIED);
    sweep(vector_calls, LENGTH_OF(vector_calls), 3, 48);
    sweep(vector_calls, LENGTH_OF(vector_calls), 10, 500);
    sweep(scanning_calls, LENGTH_OF(scanning_calls), 3, 90);
    /* Long enough for string instructions, and under the tunables below for stores that bypass the cache. */
    for (size_t i = 0; i < LENGTH_OF(copies); i++)
        expect_same_as_on_plain_memory(&copies[i], 4500, 4000, 77);
    expect_same_as_on_plain_memory(&copies[0], 17000, 13, 2222);
    for (size_t count = 1; count < MOST_ROWS; count *= 3)
        expect_rows_kept(count, false);
    stop_heap();
}

REGISTERED_TEST(portable_calls_keep_their_operands, 0, 1, true)
{
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "C.UTF-8"));
    ck_assert_ptr_nonnull(stream = tmpfile());
    start_stepping_heap(SERIAL, UNVERIFIED);
    sweep(portable_calls, LENGTH_OF(portable_calls), 2, 60);
    stop_heap();
    fclose(stream);
}

REGISTERED_TEST(vector_calls_keep_their_operands, 0, 1, true)
{
#if CAN_STEP
    const char *tunables = getenv("GLIBC_TUNABLES");
    if (tunables && strstr(tunables, "-AVX2,"))
        ck_assert(!CPU_FEATURE_ACTIVE(AVX2));
#endif
    sweep_processors_versions();
}

#if CAN_STEP

#define NO_EVEX "-AVX512F,-AVX512VL,"
#define NO_AVX NO_EVEX "-AVX2,-AVX,-AVX_Fast_Unaligned_Load,"

/* libc chooses its versions as it loads, so the program runs itself with features hidden. */
static void expect_same_with(const char *features)
{
    char tunables[256], program[PATH_MAX] = {0}, command[PATH_MAX + 16], output[1024] = {0};
    snprintf(tunables, sizeof tunables, "glibc.cpu.hwcaps=%s:glibc.cpu.x86_non_temporal_threshold=0x4100", features);
    setenv("GLIBC_TUNABLES", tunables, 1);
    setenv("CK_RUN_CASE", "vector_calls_keep_their_operands", 1);
    ck_assert_int_gt(readlink("/proc/self/exe", program, sizeof program - 1), 0);
    snprintf(command, sizeof command, "'%s' 2>&1", program);
    FILE *child = popen(command, "r"); /* NOLINT(cert-env33-c) */
    ck_assert_ptr_nonnull(child);
    ck_assert_uint_gt(fread(output, 1, sizeof output - 1, child), 0);
    ck_assert_msg(pclose(child) == 0, "with %s: %s", tunables, output);
}

REGISTERED_TEST(so_do_the_widest_versions, 0, 1, true)
{
    expect_same_with("-Prefer_No_AVX512");
    if (CPU_FEATURE_ACTIVE(AVX512VL))
        expect_same_with(NO_EVEX);
    if (CPU_FEATURE_ACTIVE(RTM))
        expect_same_with(NO_EVEX "-RTM");
}

REGISTERED_TEST(so_do_the_versions_without_avx, 0, 3, true)
{
    const char *const features[] = {NO_AVX "Fast_Unaligned_Load,Fast_Unaligned_Copy",
                                    NO_AVX "-Fast_Unaligned_Load,-Fast_Unaligned_Copy",
                                    NO_AVX "-SSSE3,-SSE4_1,-SSE4_2,-ERMS,-Fast_Unaligned_Load"};
    expect_same_with(features[_i]);
}

#endif

Suite *test_suite(void)
{
    return registered_suite("stepped_libc");
}
