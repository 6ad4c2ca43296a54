// Go takes no call from a thread that it did not start until every package is
// initialized, and a program that is its own child never leaves init. So there
// libpython's threads are started by Go: its imports of these three lead here.
#include <pthread.h>

#include "_cgo_export.h"

static int create(pthread_t *id, const pthread_attr_t *attr, void *(*body)(void *), void *arg) {
	if (pyhost_cannot_call_go()) return pthread_create(id, attr, body, arg);
	*id = (pthread_t)pyhostStartThread((uintptr_t)body, (uintptr_t)arg);
	return 0;
}

static int join(pthread_t id, void **result) { return !pyhost_cannot_call_go() && pyhostFreeThread((uintptr_t)id, 1) ? 0 : pthread_join(id, result); }
static int detach(pthread_t id) { return !pyhost_cannot_call_go() && pyhostFreeThread((uintptr_t)id, 0) ? 0 : pthread_detach(id); }

void pyhost_run_thread(uintptr_t body, uintptr_t arg) {
	pyhost_os_thread();
	((void *(*)(void *))body)((void *)arg);
}

int pyhost_take_over_threads(void) {
	void *library = pyhost_api.Py_FinalizeEx;
	pyhost_in_init = 1;
	return pyhost_redirect(library, "pthread_create", create) && pyhost_redirect(library, "pthread_join", join) && pyhost_redirect(library, "pthread_detach", detach);
}
