// Pre-initializes the real CPython, and prints the outcome as JSON.
//
// usage: oracle [NAME=VALUE]... -- [ARGV]...
//
// A NAME is init, which comes first, a field, a global variable, or locale, which
// is the LC_CTYPE that the host program has set.

// Only the internal headers say where the resolved PyPreConfig is kept.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_initconfig.h>
#include <internal/pycore_runtime.h>
#include <locale.h>

#define FIELDS(F) \
	F(allocator) F(configure_locale) F(coerce_c_locale) F(coerce_c_locale_warn) F(dev_mode) \
	F(isolated) F(parse_argv) F(use_environment) F(utf8_mode)

static int assign(PyPreConfig *config, const char *name, const char *value) {
	if (!strcmp(name, "locale")) return setlocale(LC_CTYPE, value) != NULL;
	if (!strcmp(name, "init")) {
		if (!strcmp(value, "python")) PyPreConfig_InitPythonConfig(config);
		else if (!strcmp(value, "isolated")) PyPreConfig_InitIsolatedConfig(config);
		else _PyPreConfig_InitCompatConfig(config);
		return 1;
	}
#define ASSIGN(label, target) if (!strcmp(name, label)) { target = atoi(value); return 1; }
#define GLOBAL(variable) ASSIGN(#variable, variable)
#define FIELD(field) ASSIGN(#field, config->field)
	GLOBAL(Py_IsolatedFlag) GLOBAL(Py_IgnoreEnvironmentFlag) GLOBAL(Py_UTF8Mode)
	FIELDS(FIELD)
	return 0;
}

int main(int argc, char **argv) {
	PyPreConfig config;
	int i = 1;
	for (; strcmp(argv[i], "--"); i++) {
		char *value = argv[i], *name = strsep(&value, "=");
		if (!assign(&config, name, value)) {
			fprintf(stderr, "cannot set %s to %s\n", name, value);
			return 2;
		}
	}
	PyStatus status = Py_PreInitializeFromBytesArgs(&config, argc - i - 1, argv + i + 1);
	if (PyStatus_Exception(status)) {
		printf("{\"Error\":\"%s\"}\n", status.err_msg);
		return 0;
	}
	const char *exported = getenv("LC_CTYPE"), *separator = "";
	printf("{\"LCCType\":\"%s\",\"Exported\":\"%s\",\"Fields\":{", setlocale(LC_CTYPE, NULL), exported ? exported : "");
#define PRINT(field) printf("%s\"" #field "\":%d", separator, _PyRuntime.preconfig.field); separator = ",";
	FIELDS(PRINT)
	puts("}}");
	return 0;
}
