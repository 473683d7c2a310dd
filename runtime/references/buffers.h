/* Direct buffers. */
#pragma once

/* In the child of a fork. */
void buffers_after_fork(void);
