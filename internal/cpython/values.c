// Python's side of the format in internal/codec. It is in C so that a call
// crosses from Go once, whatever its values. Which Go type means what, and all
// checking, is in Go.
#include <string.h>

#include "glue.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum { HEADER = 9, STACK_ARGS = 16 };

typedef union {
	int64_t i;
	double f;
} word;

static inline word read_word(const char *header) {
	word w;
	memcpy(&w, header + 1, sizeof w);
	return w;
}

static PyObject *drop(PyObject *o) {
	py_Py_DecRef(o);
	return NULL;
}

static PyObject *build_other(const char **at, char tag, word w);

static inline PyObject *build(const char **at) {
	char tag = **at;
	word w = read_word(*at);
	*at += HEADER;
	return tag == 'i' ? py_PyLong_FromLongLong(w.i) : build_other(at, tag, w);
}

static PyObject *build_other(const char **at, char tag, word w) {
	const char *body = *at;
	if (tag == 's' || tag == 'b' || tag == 'I') *at += w.i;
	switch (tag) {
	case '?': return py_PyBool_FromLong(w.i);
	case 'f': return py_PyFloat_FromDouble(w.f);
	case 's': return py_PyUnicode_FromStringAndSize(body, w.i);
	case 'b': return py_PyBytes_FromStringAndSize(body, w.i);
	case 'I': {
		PyObject *text = py_PyUnicode_FromStringAndSize(body, w.i);
		PyObject *n = text ? py_PyLong_FromUnicodeObject(text, 0) : NULL;
		drop(text);
		return n;
	}
	case '[':
	case '(': {
		PyObject *items = tag == '[' ? py_PyList_New(w.i) : py_PyTuple_New(w.i);
		for (Py_ssize_t i = 0; items && i < w.i; i++) {
			PyObject *item = build(at);
			if (!item) return drop(items);
			(tag == '[' ? py_PyList_SetItem : py_PyTuple_SetItem)(items, i, item);
		}
		return items;
	}
	case '{': {
		PyObject *dict = py_PyDict_New();
		for (Py_ssize_t i = 0; dict && i < w.i; i++) {
			PyObject *key = build(at), *value = key ? build(at) : NULL;
			if (!value || py_PyDict_SetItem(dict, key, value) < 0) dict = drop(dict);
			drop(key), drop(value);
		}
		return dict;
	}
	default: return py_Py_NewRef(pyhost_api._Py_NoneStruct);
	}
}

PyObject *pyhost_build(const char *buf) { return build(&buf); }

typedef struct {
	char *buf, *spill;
	size_t len, cap;
	const char *refusal; // set if the whole value is past a limit
} writer;

static int refuse(writer *w, const char *why) {
	w->refusal = why;
	return -1;
}

static int grow(writer *w, size_t need) {
	if (need > PYHOST_MAX_SIZE) return refuse(w, "value larger than 1 GiB");
	size_t cap = 2 * need < PYHOST_MAX_SIZE ? 2 * need : PYHOST_MAX_SIZE;
	char *spill = realloc(w->spill, cap);
	if (!spill) return py_PyErr_NoMemory(), -1;
	if (!w->spill) memcpy(spill, w->buf, w->len);
	w->buf = w->spill = spill, w->cap = cap;
	return 0;
}

// With a body, value is its length.
static inline int put(writer *w, char tag, int64_t value, const char *body) {
	size_t end = w->len + HEADER + (body ? value : 0);
	if (end > w->cap && grow(w, end) < 0) return -1;
	w->buf[w->len] = tag;
	memcpy(w->buf + w->len + 1, &value, sizeof value);
	if (body) memcpy(w->buf + w->len + HEADER, body, value);
	w->len = end;
	return 0;
}

static int put_opaque(writer *w, const char *what) { return put(w, '!', strlen(what), what); }

static int put_text(writer *w, char tag, PyObject *stolen) {
	if (!stolen) return -1;
	Py_ssize_t n;
	const char *utf8 = py_PyUnicode_AsUTF8AndSize(stolen, &n);
	int status = utf8 ? put(w, tag, n, utf8) : (py_PyErr_Clear(), put_opaque(w, "str with a lone surrogate"));
	drop(stolen);
	return status;
}

static inline int put_int(writer *w, PyObject *o) {
	int overflow;
	long long n = py_PyLong_AsLongLongAndOverflow(o, &overflow);
	return overflow ? put_text(w, 'I', py_PyNumber_ToBase(o, 16)) : put(w, 'i', n, NULL);
}

static inline int put_float(writer *w, PyObject *o) { return put(w, 'f', (word){.f = py_PyFloat_AsDouble(o)}.i, NULL); }

static int flatten_other(writer *w, PyObject *o, PyTypeObject *type, int depth);

// No Python code runs in here, so borrowed references stay valid.
static inline int flatten(writer *w, PyObject *o, int depth) {
	PyTypeObject *type = py_Py_TYPE(o);
	return type == pyhost_api.PyLong_Type ? put_int(w, o) : flatten_other(w, o, type, depth);
}

static int flatten_other(writer *w, PyObject *o, PyTypeObject *type, int depth) {
	if (depth > PYHOST_MAX_DEPTH) return refuse(w, "value that is cyclic, or nested deeper than 512 levels");
	if (o == pyhost_api._Py_NoneStruct) return put(w, 'N', 0, NULL);
	if (type == pyhost_api.PyBool_Type) return put(w, '?', py_PyObject_IsTrue(o), NULL);
	if (type == pyhost_api.PyFloat_Type) return put_float(w, o);
	unsigned long flags = py_PyType_GetFlags(type);
	if (flags & PYHOST_LONG_SUBCLASS) return put_int(w, o);
	if (flags & PYHOST_UNICODE_SUBCLASS) return put_text(w, 's', py_Py_NewRef(o));
	if (flags & PYHOST_BYTES_SUBCLASS) {
		char *bytes;
		Py_ssize_t n;
		return py_PyBytes_AsStringAndSize(o, &bytes, &n) < 0 ? -1 : put(w, 'b', n, bytes);
	}
	if (flags & (PYHOST_LIST_SUBCLASS | PYHOST_TUPLE_SUBCLASS)) {
		int list = flags & PYHOST_LIST_SUBCLASS;
		Py_ssize_t n = list ? py_PyList_Size(o) : py_PyTuple_Size(o);
		int status = put(w, list ? '[' : '(', n, NULL);
		for (Py_ssize_t i = 0; status == 0 && i < n; i++)
			status = flatten(w, list ? py_PyList_GetItem(o, i) : py_PyTuple_GetItem(o, i), depth + 1);
		return status;
	}
	if (flags & PYHOST_DICT_SUBCLASS) {
		PyObject *key, *value;
		int status = put(w, '{', py_PyDict_Size(o), NULL);
		for (Py_ssize_t at = 0; status == 0 && py_PyDict_Next(o, &at, &key, &value);)
			status = flatten(w, key, depth + 1) < 0 ? -1 : flatten(w, value, depth + 1);
		return status;
	}
	if (py_PyType_IsSubtype(type, pyhost_api.PyFloat_Type)) return put_float(w, o);
	if (py_PyType_IsSubtype(type, pyhost_api.PyByteArray_Type)) return put(w, 'b', py_PyByteArray_Size(o), py_PyByteArray_AsString(o));
	return put_text(w, '!', py_PyType_GetFullyQualifiedName(type));
}

pyhost_result pyhost_flatten(PyObject *stolen, char *buf, size_t cap) {
	writer w = {.buf = buf, .cap = cap};
	int status = stolen ? flatten(&w, stolen, 1) : -1;
	if (w.refusal) w.len = 0, status = put_opaque(&w, w.refusal);
	drop(stolen);
	if (status == 0) return (pyhost_result){w.spill, w.len};
	free(w.spill);
	return (pyhost_result){NULL, -1};
}

// names is a module's name, or 0 for globals, then attribute names, then 0.
PyObject *pyhost_resolve(uintptr_t globals, const uintptr_t *names) {
	PyObject *const *name = (PyObject *const *)names, *o;
	if (*name) {
		if (!(o = py_PyImport_GetModule(*name))) py_PyErr_Clear(), o = py_PyImport_Import(*name);
	} else if (py_PyDict_GetItemRef((PyObject *)globals, *++name, &o) == 0) {
		return pyhost_api.PyErr_Format(*pyhost_api.PyExc_NameError, "name %R is not defined", *name);
	}
	while (o && *++name) {
		PyObject *owner = o;
		o = py_PyObject_GetAttr(owner, *name);
		drop(owner);
	}
	return o;
}

static PyObject *apply(PyObject *function, const char *buf) {
	PyObject *args[STACK_ARGS], *result = NULL;
	Py_ssize_t n = read_word(buf).i, built = 0;
	if (n > STACK_ARGS) {
		if ((args[built++] = build(&buf))) result = py_PyObject_CallObject(function, args[0]);
	} else {
		for (buf += HEADER; built < n && (args[built] = build(&buf));) built++;
		if (built == n) result = py_PyObject_Vectorcall(function, args, n, NULL);
	}
	while (built > 0) drop(args[--built]);
	return result;
}

// buf holds the tuple of arguments, and then the result.
__attribute__((flatten)) pyhost_result pyhost_call(uintptr_t globals, const uintptr_t *names, char *buf, size_t cap) {
	PyObject *function = pyhost_resolve(globals, names), *result = function ? apply(function, buf) : NULL;
	drop(function);
	return pyhost_flatten(result, buf, cap);
}
