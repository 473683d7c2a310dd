/* What the life cycle asks of the listeners. */
#pragma once

#include "collectors/collector.h"

/* For the last lull_shutdown: it takes the listeners with the instance's lock, and ends them when it neither holds it
 * nor is attached. Afterwards no listener is running. */
event_ring *runtime_take_listeners(collector *gc);
void runtime_end_listeners(event_ring *taken);
/* In the child of a fork, which has no listeners and has written no dump. `gc` may be null. */
void runtime_forget_listeners(collector *gc);
