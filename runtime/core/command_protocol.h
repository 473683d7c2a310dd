/* What lull-cmd and a process that uses lull say to each other.
 *
 * An idle process has a sleeping thread for this, and no descriptor, file or signal handler.
 * 1. The client listens on an abstract socket in the process's network namespace, which is named by a random token.
 * 2. It finds the thread by its name, and sends the token to that thread alone, as the value of a signal. The thread
 *    always has the signal blocked, so no handler runs and no call of the program's is interrupted.
 * 3. The thread connects, and each side checks the other's credentials with the kernel.
 * 4. The client sends one packet: the protocol's name and the command's words, each ending in a zero, and for a heap
 *    dump an open file. The thread answers with packets of output, and a last one that says how it went. */
#pragma once

#include <inttypes.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define COMMAND_THREAD_NAME "lull-commands"
#define COMMAND_PROTOCOL "lull-cmd 1"
/* Waiting for a signal also takes those that are sent to the whole process. Programs send this one only to kill, and
 * the kernel only to the thread at fault. */
#define COMMAND_SIGNAL SIGSYS

enum { COMMAND_MOST_WORDS = 16, COMMAND_REQUEST_BYTES = 4096, COMMAND_PACKET_BYTES = 16384 };
/* The first byte of an answer's packet. Text follows, which for a failure is the reason. */
enum { ANSWER_OUTPUT = 'o', ANSWER_DONE = 'd', ANSWER_FAILED = 'f' };

/* COMMAND(name, function, least and most arguments, those in words, meaning) */
/* clang-format off */
#define EACH_COMMAND(COMMAND) \
    COMMAND("GC.heap_info", heap_info, 0, 0, "", "The collector, sizes and pauses") \
    COMMAND("GC.watch", watch, 0, 0, "[LINES]", "Sizes and pauses, once a second") \
    COMMAND("GC.metrics", metrics, 0, 0, "", "The metrics, as Prometheus text") \
    COMMAND("GC.class_histogram", class_histogram, 0, 0, "", "Live objects and bytes, by type") \
    COMMAND("GC.paths", paths, 1, 1, "TYPE", "What keeps a type's objects alive") \
    COMMAND("GC.heap_profile", heap_profile, 0, 0, "FILE", "Allocation sites, for pprof") \
    COMMAND("GC.heap_dump", heap_dump, 0, 0, "FILE", "Live objects, as a .heapsnapshot") \
    COMMAND("GC.run", run_collection, 0, 0, "", "A complete collection") \
    COMMAND("VM.flags", flags, 0, 1, "", "The options in force") \
    COMMAND("VM.set_flag", set_flag, 2, 2, "NAME VALUE", "Changes the pause target or interval") \
    COMMAND("VM.log", change_log, 0, 4, "[SETTING...]", "Changes, disables or lists the log") \
    COMMAND("help", help, 0, 1, "[COMMAND]", "Describes the commands")
/* clang-format on */
#define COMMAND_HELP_FORMAT "  %-18s %-12s  %s\n"

/* Returns the address's length. */
static inline socklen_t command_address(struct sockaddr_un *address, uint64_t token)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "lull-cmd-%016" PRIx64, token);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}
