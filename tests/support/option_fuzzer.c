/* A libFuzzer target for `make fuzz-options`, which runs it in an empty folder. The input serves as the program's
 * options, as the file `f`, and as a change while running. */
#include "support/error.h"
#include "support/options/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(bool accepted, const options *got)
{
    if (accepted ? got->max_heap_bytes % got->region_bytes || got->initial_heap_bytes > got->max_heap_bytes ||
                       got->young_bytes >= got->max_heap_bytes || got->log.count > LOG_OUTPUTS
                 : !*error_last() || strpbrk(error_last(), "\n\r\033"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) /* NOLINT(readability-identifier-naming) */
{
    static const machine_facts machine = {.memory_bytes = (uint64_t)1 << 34, .processors = 4, .nodes = 1};
    if (memchr(bytes, '/', size)) /* so that it reads no file elsewhere */
        return 0;
    FILE *file = fopen("f", "w");
    char *text = strndup((const char *)bytes, size);
    if (!file || !text || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
    options got;
    const char *const readers[] = {text, "@f", "-XX:Flags=f", "-XX:VMOptionsFile=f"};
    for (size_t i = 0; i < sizeof readers / sizeof *readers; i++)
        check(options_parse(&got, "-Xms8m -Xlog:gc", readers[i], &machine), &got);
    check(options_parse(&got, NULL, NULL, &machine) && options_change(&got, text), &got);
    free(text);
    return 0;
}
