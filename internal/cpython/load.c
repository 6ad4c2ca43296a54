#include <dlfcn.h>
#include <string.h>

#include "glue.h"

struct pyhost_api pyhost_api;
struct pyhost_abi pyhost_abi;

char *pyhost_load(const char *path) {
	// Extension modules find the API in the global scope.
	void *lib = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
	if (lib == NULL) return strdup(dlerror());
#define X(type, name, ...) \
	if ((*(void **)&pyhost_api.name = dlsym(lib, #name)) == NULL) { \
		dlclose(lib); \
		return strdup("it does not export " #name); \
	}
	PYHOST_DATA(X)
	PYHOST_VARIADICS(X)
	PYHOST_FUNCTIONS(X)
#undef X
	return NULL;
}
