// The hooks that CPython calls. Each decides whether Go has to hear of it.
#include <stdatomic.h>
#include <string.h>

#include "_cgo_export.h"

// A subscription is an event, or "" for all, of one interpreter, or of every
// one. Readers take no lock, so nodes are never freed, only reused; and a
// reader looks at the name only if the interpreter is its own, which is alive.
struct subscription {
	struct subscription *next;
	_Atomic int64_t interpreter;
	char *event;
};

enum { BUCKETS = 1024, EVERY = -1, UNUSED = -2 };

static struct subscription *_Atomic subscriptions[BUCKETS];

static size_t hash(const char *event) {
	size_t h = 0;
	while (*event) h = 31 * h + *event++;
	return h;
}

static inline struct subscription *_Atomic *bucket(int64_t interpreter, size_t event_hash) {
	return &subscriptions[(event_hash + interpreter) % BUCKETS];
}

static inline int subscribed(int64_t interpreter, const char *event, size_t event_hash) {
	for (struct subscription *s = *bucket(interpreter, event_hash); s; s = s->next)
		if (s->interpreter == interpreter && strcmp(s->event, event) == 0) return 1;
	return 0;
}

void pyhost_subscribe(int64_t interpreter, const char *event) {
	if (subscribed(interpreter, event, hash(event))) return;
	struct subscription *_Atomic *head = bucket(interpreter, hash(event)), *s = *head;
	while (s && s->interpreter != UNUSED) s = s->next;
	if (!s) {
		s = malloc(sizeof *s);
		*s = (struct subscription){*head, UNUSED, NULL};
		*head = s;
	}
	free(s->event);
	s->event = strdup(event);
	s->interpreter = interpreter;
}

// EVERY drops them all.
void pyhost_unsubscribe(int64_t interpreter) {
	for (int i = 0; i < BUCKETS; i++)
		for (struct subscription *s = subscriptions[i]; s; s = s->next)
			if (interpreter == EVERY || s->interpreter == interpreter) s->interpreter = UNUSED;
}

static int audit_in_go(int64_t id, const char *event, PyObject *args) {
	int status;
	PYHOST_INTO_GO(status, pyhostAudit(id, (char *)event, args), -1);
	return status;
}

static int audit(const char *event, PyObject *args, void *unused) {
	int64_t id = py_PyInterpreterState_GetID(py_PyInterpreterState_Get());
	size_t h = hash(event);
	int wanted = subscribed(EVERY, event, h) || subscribed(id, event, h) || subscribed(EVERY, "", 0) || subscribed(id, "", 0);
	return wanted && !pyhost_cannot_call_go() ? audit_in_go(id, event, args) : 0;
}

int pyhost_add_audit_hook(void) { return py_PySys_AddAuditHook(audit, NULL); }

static PyObject *open_code(PyObject *path, void *unused) {
	PyObject *file = NULL;
	int hooked = 0;
	if (!pyhost_cannot_call_go()) PYHOST_INTO_GO(hooked, pyhostOpenCode(path, &file), -1);
	if (hooked) return hooked < 0 ? NULL : file;
	PyObject *open = py_PyImport_ImportModuleAttrString("_io", "open");
	if (open) file = pyhost_api.PyObject_CallFunction(open, "Os", path, "rb");
	py_Py_DecRef(open);
	return file;
}

// CPython takes one hook in the life of the process, and refuses the later attempts.
void pyhost_set_open_code(void) { py_PyFile_SetOpenCodeHook(open_code, NULL); }

static void drop_capsule(PyObject *capsule) {
	if (!pyhost_cannot_call_go()) pyhostDropCapsule(capsule);
	free(py_PyCapsule_GetPointer(capsule, NULL));
}

// owned is memory to free with the capsule, or NULL.
PyObject *pyhost_new_capsule(void *owned) { return py_PyCapsule_New(owned ? owned : malloc(1), NULL, drop_capsule); }

static int trace(PyObject *tracer, PyFrameObject *frame, int kind, PyObject *arg) {
	if (pyhost_cannot_call_go()) return 0;
	PyCodeObject *code = py_PyFrame_GetCode(frame);
	int status;
	PYHOST_INTO_GO(status, pyhostTrace(py_PyCFunction_GetSelf(tracer), frame, (PyObject *)code, kind, py_PyFrame_GetLineNumber(frame), py_PyFrame_GetLasti(frame), arg), -1);
	py_Py_DecRef((PyObject *)code);
	return status;
}

void pyhost_set_tracer(int profile, int all, PyObject *tracer) {
	void (*set[2][2])(Py_tracefunc, PyObject *) = {
		{py_PyEval_SetTrace, py_PyEval_SetTraceAllThreads},
		{py_PyEval_SetProfile, py_PyEval_SetProfileAllThreads},
	};
	set[profile][all](tracer ? trace : NULL, tracer);
}

// A tracer is also a trace function for sys.settrace, which is how Python's own
// threads get it, and how code puts back what sys.gettrace gave it. At its
// first event it installs itself properly.
static PyObject *take_over(int profile, PyObject *capsule, PyObject *args) {
	static const char *const kinds[] = {"call", "exception", "line", "return", "c_call", "c_exception", "c_return", "opcode"};
	PyObject *frame, *arg;
	const char *name;
	if (!pyhost_api.PyArg_ParseTuple(args, "O!sO", pyhost_api.PyFrame_Type, &frame, &name, &arg)) return NULL;
	PyObject *tracer = pyhost_new_tracer(profile, capsule);
	if (!tracer) return NULL;
	pyhost_set_tracer(profile, 0, tracer);
	int status = 0;
	for (int kind = 0; kind < 8; kind++)
		if (strcmp(name, kinds[kind]) == 0) status = trace(tracer, (PyFrameObject *)frame, kind, arg);
	py_Py_DecRef(tracer);
	return status < 0 ? NULL : py_Py_NewRef(pyhost_api._Py_NoneStruct);
}

static PyObject *take_over_trace(PyObject *capsule, PyObject *args) { return take_over(0, capsule, args); }
static PyObject *take_over_profile(PyObject *capsule, PyObject *args) { return take_over(1, capsule, args); }

PyObject *pyhost_new_tracer(int profile, PyObject *capsule) {
	static PyMethodDef defs[] = {{"go_trace", take_over_trace, PYHOST_METH_VARARGS}, {"go_profile", take_over_profile, PYHOST_METH_VARARGS}};
	return py_PyCFunction_NewEx(&defs[profile], capsule, NULL);
}
