/* An embedder's disappearing links. The program reads them with plain loads, so the pause that ends marking clears
 * them.
 *
 * Where there are many, the short ones are sifted before that: a marked target stays marked, so the pause looks only at
 * the suspects, whose targets were unmarked then or have been set since. All of this needs the lock. */
#pragma once

#include "collectors/parts/embedder.h"

void links_set_target(embedder *self, lull_link_kind kind, uintptr_t link, uintptr_t target);

/* When a marking starts, or starts again. */
void links_forget_sifting(embedder *self);
/* False if sifting is done, or is not worth it. */
bool links_begin_sifting(embedder *self);
/* These two take one step of a walk, and return false at its end. Pruning drops the links inside dead objects. */
bool links_sift(embedder *self, size_t *cursor);
bool links_prune(embedder *self, lull_link_kind kind, size_t *cursor);

/* In the pause that has ended marking. */
void links_clear_dead(embedder *self, lull_link_kind kind);
bool links_have_dead_target(const embedder *self, lull_link_kind kind);
