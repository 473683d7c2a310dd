/* What lull does when the process forks. */
#pragma once

void fork_register_handlers(void);
