/* The libc calls that would keep a program's pointers where no scan looks.
 *
 * lull exports its own under libc's names, which serves every module if liblull comes before libc in the search order.
 * Code that includes this header calls them by lull's names, and so is served in any order. */
#ifndef LULL_LIBC_H
#define LULL_LIBC_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#pragma redefine_extname qsort lull_qsort_
#pragma redefine_extname qsort_r lull_qsort_r_
#pragma redefine_extname strtok lull_strtok_

/* A sanitizer's pthread_create always comes first, and hides the routine and its argument. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#pragma redefine_extname pthread_create lull_pthread_create_
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#pragma redefine_extname pthread_create lull_pthread_create_
#endif
#endif

/* g++ renames only what is declared after the pragma. */
#if defined(__cplusplus) && !defined(__clang__)
extern "C" {
__typeof__(pthread_create) pthread_create;
__typeof__(qsort) qsort;
__typeof__(qsort_r) qsort_r;
__typeof__(strtok) strtok;
}
#endif

#endif
