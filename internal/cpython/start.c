#include "glue.h"

// A PyInitConfig is a PyPreConfig and then a PyConfig, both isolated, and its
// setters refuse the -1 that lets -X options and variables decide a field. This
// gives it the defaults of the python command, or returns -1.
int pyhost_undecide(PyInitConfig *config) {
	int *inner = (int *)((PyPreConfig *)config + 1);
	if (*(int *)config != PYHOST_INIT_ISOLATED || *inner != PYHOST_INIT_ISOLATED) return -1;
	py_PyConfig_InitPythonConfig((PyConfig *)inner);
	return 0;
}
