#include "storage/base/threads/blocking.h"

_Thread_local bool thread_must_not_block;
