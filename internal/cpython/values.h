// Python's side of the format in internal/codec. It is in C so that a call
// crosses from Go once, whatever its values. Which Go type means what, and all
// checking, is in Go. Everything here needs an attached thread.
#ifndef PYHOST_VALUES_H
#define PYHOST_VALUES_H

#include <string.h>

#include "api.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum {
	PYHOST_HEADER = 9,
	PYHOST_ARRAY_PREFIX = 7,
	PYHOST_COROUTINE = -2, // the len of pyhost_call's result if spill is really a coroutine
	PYHOST_MAX_DEPTH = 512,
	PYHOST_MAX_SIZE = 1 << 30,
	PYHOST_MAX_NAMES = 16384,
	PYHOST_MAX_DYNAMIC_NAMES = 4096,
	PYHOST_MAX_NAME_LENGTH = 255,
	PYHOST_MAX_NAME_PARTS = 32,
};

typedef struct {
	uint64_t word; // as in the name's header
	const char *text;
	PyObject *object;
} pyhost_name_slot;

// An interpreter's state. Where it is NULL, names are made for each use, rare
// types are opaque, and no Python code runs.
typedef struct {
	PyObject *globals; // of __main__, borrowed
	PyObject *helper;  // the globals of values.py, once they are needed
	PyObject *handles; // a dict from ids to objects, once there is one
	PyObject *loan_type;
	uint8_t names_lock; // a PyMutex, for the free-threaded build
	pyhost_name_slot *names;
	size_t name_slots, name_count[2]; // the second counts the dynamic ones
} pyhost_values;

// See codec.Gap.
typedef struct {
	size_t at, from, to;
	const char *body;
} pyhost_gap;

// An encoded value that did not fit the caller's buffer.
typedef struct {
	char *buf;
	pyhost_gap *gaps;
	size_t gap_count;
	PyObject *kept; // a list of what the gaps point into
} pyhost_spill;

// An encoded value of len bytes: in the caller's buffer, or in spill, which is
// for pyhost_free_spill. len is -1 if there is an exception.
typedef struct {
	pyhost_spill *spill;
	Py_ssize_t len;
} pyhost_result;

// See codec.Memory.
typedef struct {
	void *address;
	Py_ssize_t items, item_size;
	char format[2], writable;
} pyhost_memory;

// buffers.c
PyObject *pyhost_lend(pyhost_values *v, uint64_t id);
PyObject *pyhost_export(PyObject *o);

// handles.c
uint64_t pyhost_new_handle(void);
int pyhost_set_handle(pyhost_values *v, uint64_t id, PyObject *o);
PyObject *pyhost_get_handle(pyhost_values *v, uint64_t id);
void pyhost_drop_handle(pyhost_values *v, uint64_t id);

// names.c
PyObject *pyhost_name(pyhost_values *v, uint64_t word, const char *text, int dynamic);
void pyhost_free_names(pyhost_values *v);

// values.c. built, unless it is NULL, counts the calls that codec.Cargo counts.
PyObject *pyhost_set_once(PyObject **place, PyObject *stolen);
PyObject *pyhost_helper(pyhost_values *v, const char *name);
void pyhost_free_values(pyhost_values *v);
PyObject *pyhost_build(pyhost_values *v, const char *buf, int *built);
int pyhost_parts(pyhost_values *v, const char *buf, uintptr_t *names);
PyObject *pyhost_resolve(uintptr_t globals, const uintptr_t *names);
PyObject *pyhost_apply(pyhost_values *v, const uintptr_t *names, const char *buf, int *built);
// out is a pyhost_result, as bytes, which cgo does not check for pointers.
void pyhost_call(uintptr_t v, const uintptr_t *names, char *buf, size_t cap, char *out);

// flatten.c. shape may be NULL.
pyhost_result pyhost_flatten(pyhost_values *v, PyObject *stolen, const char *shape, char *buf, size_t cap);
pyhost_result pyhost_flatten_args(pyhost_values *v, PyObject *const *args, size_t n, PyObject *kwnames, const char *shape, char *buf, size_t cap);
void pyhost_free_spill(pyhost_spill *s);

// What differs between the default build and the free-threaded one.
extern struct pyhost_abi {
	size_t head; // sizeof(PyObject)
	uint16_t compact_ascii;
	int free_threaded;
} pyhost_abi;

static inline void *pyhost_field(void *o, int offset) { return (char *)o + pyhost_abi.head + offset; }

static inline PyTypeObject *pyhost_type(PyObject *o) { return *(PyTypeObject **)pyhost_field(o, PYHOST_TYPE_OFFSET); }

// This is for a list, a tuple or a str.
static inline Py_ssize_t pyhost_length(PyObject *o) { return *(Py_ssize_t *)pyhost_field(o, PYHOST_LENGTH_OFFSET); }

static inline PyObject **pyhost_items(PyObject *o, int list) {
	return list ? *(PyObject ***)pyhost_field(o, PYHOST_LIST_ITEMS_OFFSET) : (PyObject **)pyhost_field(o, PYHOST_TUPLE_ITEMS_OFFSET);
}

static inline void pyhost_put_header(char *at, char tag, uint64_t word) {
	*at = tag;
	memcpy(at + 1, &word, sizeof word);
}

#endif
