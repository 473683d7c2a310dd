/* LeakSanitizer. */
#pragma once

/* With the instance's lock. */
void runtime_inform_leak_checker(void);
