/* Options that come along when a JVM's are pasted, and that mean nothing to lull. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `name` is what follows -XX: and the sign. */
bool option_is_foreign_flag(const char *name, size_t length);

/* For the launcher's options, such as -server. Tells whether the next word is this one's argument. */
bool option_is_foreign_word(const char *word, bool *takes_next);

/* Moves past a range of JDK versions, such as `8:`, `8-13:` or `14-:`, with which Elasticsearch starts a line. False if
 * the range leaves out the version that lull follows. */
bool option_skip_versions(const char **word);
