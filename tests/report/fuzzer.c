/* libFuzzer's entry for lull-report. Form feeds divide the input into a log and its rotated files. */
#include "tools/report/page.h"
#include "tools/report/summary.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 5 };

/* No text of the log has become a tag or a control character, and every coordinate is a number. */
static void check_page(const char *page)
{
    static const char tags[] = " !DOCTYPE !-- html head meta link title style body h1 h2 p dl div dt dd section span i "
                               "svg path text table tr th td ";
    for (const char *tag = page; (tag = strchr(tag, '<'));) {
        tag += tag[1] == '/' ? 2 : 1;
        char name[32];
        snprintf(name, sizeof name, " %.*s ", (int)strcspn(tag, " >"), tag);
        assert(strstr(tags, name));
    }
    for (const char *path = page; (path = strstr(path, " d='")); path += 4)
        assert(path[4 + strspn(path + 4, "MLhv0123456789. -")] == '\'');
    for (; *page; page++)
        assert((unsigned char)*page >= ' ' || *page == '\n');
}

static size_t report(const gc_log *log, const piece *first, double target)
{
    run run = run_analyse(log, first, target);
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    page_write(stream, &run);
    fflush(stream);
    check_page(text);
    summary_write(stream, &run);
    fclose(stream);
    free(text);
    run_free(&run);
    return run.pause_count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const char *const paths[MOST_FILES] = {"gc.log", "gc.log.0", "gc.log.1", "gc.log.2", "<other>.log"};
    gc_log log = {0};
    for (size_t file = 0, at = 0; file < MOST_FILES && at < length; file++) {
        const uint8_t *feed = memchr(bytes + at, '\f', length - at);
        size_t size = feed ? (size_t)(feed - bytes) - at : length - at;
        FILE *stream = fmemopen((void *)(bytes + at), size, "r");
        log_read(&log, stream, (log_file){.path = paths[file], .is_rotated = file % (MOST_FILES - 1)});
        fclose(stream);
        at += size + 1;
    }
    size_t run_count, pauses = 0;
    piece **runs = log_runs(&log, &run_count);
    for (size_t i = 0; i < run_count; i++)
        pauses += report(&log, runs[i], length % 4 ? 0 : 0.5);
    /* Each pause is in exactly one run. */
    for (size_t i = 0; i < log.event_count; i++)
        pauses -= log.events[i].kind == EVENT_PAUSE;
    assert(pauses == 0);
    free(runs);
    log_free(&log);
    return 0;
}
