// Writes Python objects into a buffer. Python code may run for any but the
// plainest, so a container is held while it is walked, and its size is checked.
// Without a GIL another thread may change it at any moment, so a copy is walked.
#include "writer.h"

static int flatten_other(writer *w, PyObject *o, uint32_t shape);

static int put_text(writer *w, char tag, PyObject *o) {
	Py_ssize_t n;
	const char *utf8 = py_PyUnicode_AsUTF8AndSize(o, &n);
	if (utf8) return put_body(w, tag, utf8, n, o);
	py_PyErr_Clear(); // a lone surrogate
	return put_body(w, '!', "str", 3, NULL);
}

INLINE int put_str(writer *w, PyObject *o) {
	if (~*(uint16_t *)pyhost_field(o, PYHOST_STR_STATE_OFFSET) & pyhost_abi.compact_ascii) return put_text(w, 's', o);
	return put_body(w, 's', pyhost_field(o, PYHOST_ASCII_OFFSET), pyhost_length(o), o);
}

static int put_bytes(writer *w, char tag, PyObject *o) {
	char *bytes;
	Py_ssize_t n;
	return py_PyBytes_AsStringAndSize(o, &bytes, &n) < 0 ? -1 : put_body(w, tag, bytes, n, o);
}

static int put_stolen(writer *w, int (*how)(writer *, char, PyObject *), char tag, PyObject *o) {
	int status = o ? how(w, tag, o) : -1;
	py_Py_DecRef(o);
	return status;
}

INLINE int put_int(writer *w, PyObject *o) {
	int overflow;
	long long n = py_PyLong_AsLongLongAndOverflow(o, &overflow);
	return overflow ? put_stolen(w, put_text, 'I', py_PyNumber_ToBase(o, 16)) : put(w, 'i', n);
}

INLINE int put_float(writer *w, PyObject *o) {
	uint64_t bits;
	memcpy(&bits, pyhost_field(o, PYHOST_FLOAT_OFFSET), sizeof bits);
	return put(w, 'f', bits);
}

INLINE int flatten(writer *w, PyObject *o, uint32_t shape) {
	PyTypeObject *type = pyhost_type(o);
	if (o == pyhost_api._Py_NoneStruct) return put(w, 'N', 0);
	if (shape == SHAPE_HANDLE) return put_handle(w, o);
	if (type == pyhost_api.PyFloat_Type) return put_float(w, o);
	if (type == pyhost_api.PyUnicode_Type) return put_str(w, o);
	if (type == pyhost_api.PyLong_Type) return put_int(w, o);
	if (type == pyhost_api.PyBool_Type) return put(w, '?', o == (PyObject *)pyhost_api._Py_TrueStruct);
	return flatten_other(w, o, shape);
}

INLINE int flatten_item(writer *w, PyObject *o, uint32_t node, PyObject *key, Py_ssize_t index) {
	return flatten(w, o, node == SHAPE_COPY ? SHAPE_COPY : shape_of_item(w, node, key, index));
}

static int changed_size(void) {
	pyhost_api.PyErr_Format(*pyhost_api.PyExc_RuntimeError, "pyhost: a container changed size during its conversion");
	return -1;
}

static int put_sequence(writer *w, char tag, PyObject *o, int list, uint32_t shape) {
	Py_ssize_t n = pyhost_length(o);
	if (reserve(w, (n + 1) * PYHOST_HEADER) < 0 || put(w, tag, n) < 0) return -1;
	for (Py_ssize_t i = 0; i < n; i++) {
		if (pyhost_length(o) != n) return changed_size();
		if (flatten_item(w, pyhost_items(o, list)[i], shape, NULL, i) < 0) return -1;
	}
	return 0;
}

static int put_list(writer *w, PyObject *o, uint32_t shape) {
	if (!pyhost_abi.free_threaded) return put_sequence(w, '[', o, 1, shape);
	PyObject *copy = py_PyList_AsTuple(o);
	int status = copy ? put_sequence(w, '[', copy, 0, shape) : -1;
	return py_Py_DecRef(copy), status;
}

static int put_pairs(writer *w, PyObject *o, uint32_t shape) {
	PyObject *key, *value;
	Py_ssize_t n = py_PyDict_Size(o), at = 0;
	int status = put(w, '{', n);
	for (Py_ssize_t i = 0; status == 0 && i < n; i++) {
		if (!py_PyDict_Next(o, &at, &key, &value)) return changed_size();
		if (shape == SHAPE_COPY && pyhost_type(key) == pyhost_api.PyUnicode_Type) {
			status = put_str(w, key) < 0 ? -1 : flatten(w, value, SHAPE_COPY);
			continue;
		}
		py_Py_NewRef(key), py_Py_NewRef(value);
		status = flatten(w, key, shape ? shape_word(w, shape) : SHAPE_COPY) < 0 ? -1 : flatten_item(w, value, shape, key, i);
		py_Py_DecRef(key), py_Py_DecRef(value);
	}
	return status == 0 && py_PyDict_Size(o) != n ? changed_size() : status;
}

static int put_dict(writer *w, PyObject *o, uint32_t shape) {
	if (!pyhost_abi.free_threaded) return put_pairs(w, o, shape);
	PyObject *copy = py_PyDict_Copy(o);
	int status = copy ? put_pairs(w, copy, shape) : -1;
	return py_Py_DecRef(copy), status;
}

static int put_bytearray(writer *w, PyObject *o) {
	if (pyhost_abi.free_threaded) return put_stolen(w, put_bytes, 'b', py_PyBytes_FromObject(o));
	return put_body(w, 'b', py_PyByteArray_AsString(o), py_PyByteArray_Size(o), NULL);
}

// A named tuple's values are its items, whatever its attributes say.
static int put_fields(writer *w, char tag, PyObject *o, PyObject *names, uint32_t shape) {
	Py_ssize_t n = pyhost_length(names);
	if (tag == 'T' && pyhost_length(o) != n) return put_sequence(w, '(', o, 0, shape);
	int status = put(w, tag, n);
	for (Py_ssize_t i = 0; status == 0 && i < n; i++) {
		PyObject *name = pyhost_items(names, 0)[i];
		PyObject *value = tag == 'T' ? py_Py_NewRef(pyhost_items(o, 0)[i]) : py_PyObject_GetAttr(o, name);
		status = !value || put_text(w, 's', name) < 0 ? -1 : flatten_item(w, value, shape, name, i);
		py_Py_DecRef(value);
	}
	return status;
}

// parts is what an array's recipe gave. Its memoryview keeps the items in place.
static int put_array(writer *w, char tag, PyObject *parts) {
	if (parts == w->recipes) return too_large(w);
	if (pyhost_type(parts) != pyhost_api.PyTuple_Type) return put_text(w, '!', parts);
	PyObject *view = pyhost_items(parts, 0)[1];
	char *head;
	Py_ssize_t n;
	Py_buffer items;
	if (py_PyBytes_AsStringAndSize(pyhost_items(parts, 0)[0], &head, &n) < 0 || py_PyObject_GetBuffer(view, &items, PYHOST_BUF_CONTIGUOUS_FORMAT) < 0) return -1;
	int status = put(w, tag, n + items.len) < 0 || put_run(w, head, n, NULL) < 0 ? -1 : put_run(w, items.buf, items.len, view);
	py_PyBuffer_Release(&items);
	return status;
}

// Returns 1 if values.py has no recipe for o. See there for what a recipe is.
static int put_by_recipe(writer *w, PyObject *o, uint32_t shape) {
	if (!w->recipes && !(w->recipes = pyhost_helper(w->values, "recipes"))) return py_PyErr_Occurred() ? -1 : 1;
	PyObject *recipe = py_PyObject_GetItem(w->recipes, (PyObject *)pyhost_type(o)), *other = NULL;
	if (!recipe) return -1;
	PyObject *how = pyhost_items(recipe, 0)[1];
	int overflow, status = 1;
	char tag = py_PyLong_AsLongLongAndOverflow(pyhost_items(recipe, 0)[0], &overflow);
	if (tag == 'R' || tag == 'T') status = put_fields(w, tag, o, how, shape);
	if (tag == 'x') status = put_stolen(w, put_bytes, 'x', py_PyObject_Vectorcall(how, &o, 1, NULL));
	if (tag == 'a') status = put_stolen(w, put_array, 'a', py_PyObject_Vectorcall(how, &o, 1, NULL));
	if (tag == '=') status = !(other = py_PyObject_Vectorcall(how, &o, 1, NULL)) ? -1 : other == w->recipes ? too_large(w) : flatten(w, other, shape);
	py_Py_DecRef(other), py_Py_DecRef(recipe);
	return status;
}

static int put_object(writer *w, PyObject *o, uint32_t shape) {
	PyTypeObject *type = pyhost_type(o);
	if (type == pyhost_api.PyDict_Type) return put_dict(w, o, shape);
	if (type == pyhost_api.PyTuple_Type) return put_sequence(w, '(', o, 0, shape);
	unsigned long flags = py_PyType_GetFlags(type);
	if (flags & PYHOST_LIST_SUBCLASS) return put_list(w, o, shape);
	if (flags & PYHOST_LONG_SUBCLASS) return put_int(w, o);
	if (flags & PYHOST_UNICODE_SUBCLASS) return put_text(w, 's', o);
	if (flags & PYHOST_BYTES_SUBCLASS) return put_bytes(w, 'b', o);
	if (py_PyType_IsSubtype(type, pyhost_api.PyFloat_Type)) return put_float(w, o);
	if (py_PyType_IsSubtype(type, pyhost_api.PyByteArray_Type)) return put_bytearray(w, o);
	int frozen = py_PyType_IsSubtype(type, pyhost_api.PyFrozenSet_Type), status;
	if (frozen || py_PyType_IsSubtype(type, pyhost_api.PySet_Type)) {
		PyObject *items = py_PySequence_List(o);
		status = items ? put_sequence(w, frozen ? '>' : '<', items, 1, shape) : -1;
		return py_Py_DecRef(items), status;
	}
	if ((status = put_by_recipe(w, o, shape)) <= 0) return status;
	if (flags & PYHOST_TUPLE_SUBCLASS) return put_sequence(w, '(', o, 0, shape);
	if (flags & PYHOST_DICT_SUBCLASS) return put_dict(w, o, shape);
	return put_stolen(w, put_text, '!', py_PyType_GetFullyQualifiedName(pyhost_type(o)));
}

// Most have no shape, and their key is cheaper.
static PyObject *seen_key(writer *w, PyObject *o, uint32_t shape) {
	PyObject *key = py_PyLong_FromLongLong((uintptr_t)o / 8 * 1024 + w->depth);
	return shape == SHAPE_COPY ? key : pyhost_api.Py_BuildValue("NI", key, shape);
}

// Returns 1 if o has not been seen at this depth and with this shape.
static int repeat(writer *w, PyObject *o, uint32_t shape) {
	PyObject *key = seen_key(w, o, shape), *part;
	int found = key ? py_PyDict_GetItemRef(w->seen, key, &part) : -1, overflow;
	py_Py_DecRef(key);
	if (found <= 0) return found < 0 ? -1 : 1;
	PyObject **range = pyhost_items(part, 0);
	py_Py_DecRef(part); // the dict still has it
	return put_gap(w, NULL, py_PyLong_AsLongLongAndOverflow(range[0], &overflow), py_PyLong_AsLongLongAndOverflow(range[1], &overflow), NULL);
}

// The entry holds o, so that no other object gets its address.
static int remember(writer *w, PyObject *o, uint32_t shape, size_t from) {
	if (!w->seen && !(w->seen = py_PyDict_New())) return -1;
	PyObject *key = seen_key(w, o, shape), *part = pyhost_api.Py_BuildValue("nnO", from, w->len + w->skipped, o);
	int status = key && part ? py_PyDict_SetItem(w->seen, key, part) : -1;
	py_Py_DecRef(key), py_Py_DecRef(part);
	return status;
}

static int flatten_other(writer *w, PyObject *o, uint32_t shape) {
	int depth = ++w->depth, status = 1;
	PyObject **mark = &w->marks[31 - __builtin_clz(depth)];
	if (depth > PYHOST_MAX_DEPTH) return refuse(w, "value that is cyclic, or nested deeper than 512 levels");
	if ((depth & (depth - 1)) == 0) *mark = o;
	else if (*mark == o) return refuse(w, "value that is cyclic");

	if (w->seen) status = repeat(w, o, shape);
	if (status > 0) {
		size_t from = w->len + w->skipped;
		Py_ssize_t handles = handle_count(w);
		py_Py_NewRef(o);
		status = put_object(w, o, shape);
		size_t to = w->len + w->skipped;
		if (status == 0 && to >= SHARE_FROM && to - from >= MIN_SHARED && handles == handle_count(w)) status = remember(w, o, shape, from);
		py_Py_DecRef(o);
	}
	w->depth--;
	return status;
}

// Writes one whole value, or else why it is refused.
static int put_root(writer *w, PyObject *o, uint32_t shape) {
	checkpoint start = here(w);
	int status = flatten(w, o, shape);
	if (status == 0 && w->len + w->skipped > PYHOST_MAX_SIZE) too_large(w);
	const char *refusal = w->refusal;
	if (!refusal) return status;
	w->refusal = NULL;
	go_back(w, start);
	return put_body(w, '#', refusal, strlen(refusal), NULL);
}

void pyhost_free_spill(pyhost_spill *s) {
	if (!s) return;
	py_Py_DecRef(s->kept);
	free(s->buf), free(s->gaps), free(s);
}

static pyhost_result finish(writer *w, int status) {
	if (status < 0) go_back(w, (checkpoint){0}), pyhost_free_spill(w->spill);
	if (w->handles || w->seen) py_Py_DecRef(w->handles), py_Py_DecRef(w->seen);
	return status < 0 ? (pyhost_result){NULL, -1} : (pyhost_result){w->spill, w->len};
}

static uint32_t root_shape(writer *w) { return w->shape && w->values ? shape_word(w, 0) : SHAPE_COPY; }

pyhost_result pyhost_flatten(pyhost_values *v, PyObject *stolen, const char *shape, char *buf, size_t cap) {
	PyObject *marks[10];
	writer w = {.buf = buf, .cap = cap, .values = v, .shape = shape, .marks = marks};
	int status = stolen ? put_root(&w, stolen, root_shape(&w)) : -1;
	py_Py_DecRef(stolen);
	return finish(&w, status);
}

// The arguments are as for a vectorcall, and borrowed. Each is refused on its own.
pyhost_result pyhost_flatten_args(pyhost_values *v, PyObject *const *args, size_t n, PyObject *kwnames, const char *shape, char *buf, size_t cap) {
	PyObject *marks[10];
	writer w = {.buf = buf, .cap = cap, .values = v, .shape = shape, .marks = marks};
	uint64_t keywords = kwnames ? pyhost_length(kwnames) : 0;
	uint32_t node = root_shape(&w);
	int status = put(&w, keywords ? 'A' : '(', keywords << 32 | n);
	for (size_t i = 0; status == 0 && i < n + keywords; i++) {
		PyObject *name = i < n ? NULL : pyhost_items(kwnames, 0)[i - n];
		status = name && put_text(&w, 's', name) < 0 ? -1 : put_root(&w, args[i], node ? shape_of_item(&w, node, name, i) : SHAPE_COPY);
	}
	return finish(&w, status);
}
