// Builds Python objects from a buffer that Go's encoder wrote, and makes calls.
#include "_cgo_export.h"

enum { STACK_ARGS = 16 };

typedef struct {
	const char *at;
	pyhost_values *values;
	int built;
} reader;

static inline uint64_t read_word(const char *header) {
	uint64_t word;
	memcpy(&word, header + 1, sizeof word);
	return word;
}

// With a GIL most of Py_DECREF needs no call. An immortal object's count is negative.
static inline PyObject *drop(PyObject *o) {
	int32_t *count = (int32_t *)o;
	if (!o || pyhost_abi.free_threaded || *count == 1) py_Py_DecRef(o);
	else if (*count > 0) --*count;
	return NULL;
}

// Returns what is in place, which another thread may have got there first, or NULL if stolen is.
PyObject *pyhost_set_once(PyObject **place, PyObject *stolen) {
	PyObject *first = NULL;
	if (!stolen || __atomic_compare_exchange_n(place, &first, stolen, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return stolen;
	return drop(stolen), first;
}

// Returns a borrowed global of values.py. NULL without an exception means that
// there is no helper to be had: loading it can raise audit events.
PyObject *pyhost_helper(pyhost_values *v, const char *name) {
	static _Thread_local int loading;
	if (v && !v->helper && !loading) {
		loading = 1;
		PyObject *helper = pyhostLoadHelper();
		loading = 0;
		if (!pyhost_set_once(&v->helper, helper)) return NULL;
	}
	return v && v->helper ? py_PyDict_GetItemString(v->helper, name) : NULL;
}

// Finalizers may run, and may still use v.
void pyhost_free_values(pyhost_values *v) {
	pyhost_values was = *v;
	*v = (pyhost_values){0};
	pyhost_free_names(&was);
	if (was.helper) py_PyDict_Clear(was.helper);
	drop(was.handles), drop(was.helper), drop(was.loan_type);
}

static const char *take(reader *r, size_t n) { return (r->at += n) - n; }

static PyObject *build_other(reader *r, char tag, uint64_t word);
static inline PyObject *apply(reader *r, PyObject *function);

static inline PyObject *build(reader *r) {
	char tag = *r->at;
	union {
		uint64_t bits;
		double f;
	} word = {read_word(r->at)};
	r->at += PYHOST_HEADER;
	if (tag == 'i') return py_PyLong_FromLongLong(word.bits);
	if (tag == 'f') return py_PyFloat_FromDouble(word.f);
	if (tag == 's') return py_PyUnicode_FromStringAndSize(take(r, word.bits), word.bits);
	return tag == '?' ? py_PyBool_FromLong(word.bits) : build_other(r, tag, word.bits);
}

static PyObject *missing(const char *what) {
	return pyhost_api.PyErr_Format(*pyhost_api.PyExc_ValueError, "pyhost: this interpreter has no such %s", what);
}

// Calls a function of values.py with the next bytes.
static PyObject *build_by(reader *r, const char *function, uint64_t size) {
	PyObject *make = pyhost_helper(r->values, function);
	if (!make) return py_PyErr_Occurred() ? NULL : missing("type yet");
	PyObject *body = py_PyBytes_FromStringAndSize(take(r, size), size), *o = body ? py_PyObject_Vectorcall(make, &body, 1, NULL) : NULL;
	drop(body);
	return o;
}

// Python never sees the items in the buffer, so it cannot keep a view of them.
static PyObject *build_array(reader *r, uint64_t size) {
	size_t head = PYHOST_ARRAY_PREFIX + 8 * (unsigned char)r->at[2], n = size - head;
	PyObject *array = build_by(r, "empty_array", head);
	Py_buffer items;
	if (!array || py_PyObject_GetBuffer(array, &items, PYHOST_BUF_CONTIGUOUS_FORMAT) < 0) return drop(array);
	int fits = !items.readonly && (size_t)items.len == n;
	if (fits) memcpy(items.buf, take(r, n), n);
	py_PyBuffer_Release(&items);
	return fits ? array : (drop(array), missing("array"));
}

// Python code may run before a list or tuple is full, and must not find it through gc.
static PyObject *untracked(PyObject *items) {
	if (items && pyhost_length(items) > 0) py_PyObject_GC_UnTrack(items);
	return items;
}

static PyObject *tracked(PyObject *items) {
	if (items && pyhost_length(items) > 0) py_PyObject_GC_Track(items);
	return items;
}

static PyObject *build_sequence(reader *r, int list, Py_ssize_t n) {
	PyObject *items = untracked(list ? py_PyList_New(n) : py_PyTuple_New(n));
	for (Py_ssize_t i = 0; items && i < n; i++)
		if (!(pyhost_items(items, list)[i] = build(r))) return drop(items);
	return tracked(items);
}

// Copying a dict that has the keys is faster than adding them.
static PyObject *build_table(reader *r, Py_ssize_t columns, Py_ssize_t n) {
	PyObject *names = build_sequence(r, 0, columns), *blank = names ? py_PyDict_New() : NULL;
	for (Py_ssize_t c = 0; blank && c < columns; c++)
		if (py_PyDict_SetItem(blank, pyhost_items(names, 0)[c], pyhost_api._Py_NoneStruct) < 0) blank = drop(blank);
	PyObject *rows = blank ? untracked(py_PyList_New(n)) : NULL;
	for (Py_ssize_t i = 0; rows && i < n; i++) {
		PyObject *row = pyhost_items(rows, 1)[i] = py_PyDict_Copy(blank);
		for (Py_ssize_t c = 0; rows && c < columns; c++) {
			PyObject *value = row ? build(r) : NULL;
			if (!value || py_PyDict_SetItem(row, pyhost_items(names, 0)[c], value) < 0) rows = drop(rows);
			drop(value);
		}
	}
	drop(names), drop(blank);
	return tracked(rows);
}

// Keys that differ in Go can be equal in Python, as 1 and 1.0 are.
static PyObject *check_distinct(PyObject *o, Py_ssize_t n) {
	if (!o || py_PyObject_Size(o) == n) return o;
	drop(o);
	return pyhost_api.PyErr_Format(*pyhost_api.PyExc_ValueError, "pyhost: two keys of a Go map are equal in Python");
}

static PyObject *build_dict(reader *r, Py_ssize_t n) {
	PyObject *dict = py_PyDict_New();
	for (Py_ssize_t i = 0; dict && i < n; i++) {
		PyObject *key = build(r), *value = key ? build(r) : NULL;
		if (!value || py_PyDict_SetItem(dict, key, value) < 0) dict = drop(dict);
		drop(key), drop(value);
	}
	return check_distinct(dict, n);
}

static int read_parts(reader *r, uint64_t n, PyObject **names) {
	for (uint64_t i = 0; i < n; i++) {
		if (*r->at == 'N') {
			names[i] = NULL, r->at += PYHOST_HEADER;
		} else if (!(names[i] = build(r))) {
			while (i > 0) drop(names[--i]);
			return -1;
		}
	}
	names[n] = NULL;
	return n;
}

// Fills names as pyhost_resolve wants them, and returns their number or -1.
int pyhost_parts(pyhost_values *v, const char *buf, uintptr_t *names) {
	return read_parts(&(reader){buf + PYHOST_HEADER, v}, read_word(buf), (PyObject **)names);
}

// names is a module's name, or 0 for globals, then attribute names, then 0.
PyObject *pyhost_resolve(uintptr_t globals, const uintptr_t *names) {
	PyObject *const *name = (PyObject *const *)names, *o;
	if (*name) {
		if (!(o = py_PyImport_GetModule(*name))) py_PyErr_Clear(), o = py_PyImport_Import(*name);
	} else if (!globals) {
		return missing("name");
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

static PyObject *build_global(reader *r, uint64_t n) {
	PyObject *names[PYHOST_MAX_NAME_PARTS + 1];
	if (read_parts(r, n, names) < 0) return NULL;
	PyObject *o = pyhost_resolve(r->values ? (uintptr_t)r->values->globals : 0, (uintptr_t *)names);
	while (n > 0) drop(names[--n]);
	return o;
}

__attribute__((noinline)) static PyObject *build_other(reader *r, char tag, uint64_t word) {
	PyObject *first = NULL, *o = NULL;
	switch (tag) {
	case 'N': return py_Py_NewRef(pyhost_api._Py_NoneStruct);
	case 'S': return pyhostBuildText(word);
	case 'b': return py_PyBytes_FromStringAndSize(take(r, word), word);
	case 'n':
	case 'd': return pyhost_name(r->values, word, take(r, (uint32_t)word), tag == 'd');
	case '[':
	case '(': return build_sequence(r, tag == '[', word);
	case '{': return build_dict(r, word);
	case 't': return build_table(r, word >> 32, (uint32_t)word);
	case 'x': return build_by(r, "make", word);
	case 'a': return build_array(r, word);
	case 'h': return r->values && ((o = pyhost_get_handle(r->values, word)) || py_PyErr_Occurred()) ? o : missing("handle");
	case 'l': return r->values ? pyhost_lend(r->values, word) : missing("loan");
	case 'g': return build_global(r, word);
	case 'I':
		if ((first = py_PyUnicode_FromStringAndSize(take(r, word), word))) o = py_PyLong_FromUnicodeObject(first, 0);
		break;
	case '<':
	case '>':
		if ((first = build_sequence(r, 0, word))) o = check_distinct(tag == '<' ? py_PySet_New(first) : py_PyFrozenSet_New(first), word);
		break;
	case '&':
		if ((first = build(r))) o = pyhost_export(first);
		break;
	case '.': {
		PyObject *name = (first = build(r)) ? build(r) : NULL;
		if (name) o = py_PyObject_GetAttr(first, name);
		drop(name);
		break;
	}
	case '@':
		if ((first = build(r)) && (o = apply(r, first))) r->built += word;
		break;
	default: return missing("tag");
	}
	drop(first);
	return o;
}

// Calls function with the arguments that come next.
static inline PyObject *apply(reader *r, PyObject *function) {
	uint64_t word = read_word(take(r, PYHOST_HEADER));
	size_t positional = (uint32_t)word, keywords = word >> 32, n = positional + keywords, made = 0;
	PyObject *few[STACK_ARGS], **args = n <= STACK_ARGS ? few : malloc(n * sizeof *args), *result = NULL;
	if (!args) return py_PyErr_NoMemory();
	while (made < positional && (args[made] = build(r))) made++;
	if (made == n) {
		result = py_PyObject_Vectorcall(function, args, n, NULL);
	} else if (made == positional) {
		PyObject *names = untracked(py_PyTuple_New(keywords)); // for good: it will hold only strings
		while (names && made < n && (pyhost_items(names, 0)[made - positional] = build(r)) && (args[made] = build(r))) made++;
		if (made == n) result = py_PyObject_Vectorcall(function, args, positional, names);
		drop(names);
	}
	while (made > 0) drop(args[--made]);
	if (args != few) free(args);
	return result;
}

PyObject *pyhost_build(pyhost_values *v, const char *buf, int *built) {
	reader r = {buf, v};
	PyObject *o = build(&r);
	if (built) *built = r.built;
	return o;
}

// buf holds the arguments.
inline PyObject *pyhost_apply(pyhost_values *v, const uintptr_t *names, const char *buf, int *built) {
	reader r = {buf, v};
	PyObject *function = pyhost_resolve((uintptr_t)v->globals, names), *result = function ? apply(&r, function) : NULL;
	drop(function);
	if (built) *built = r.built;
	return pyhost_end_if_fork(result);
}

static inline pyhost_result call(uintptr_t v, const uintptr_t *names, char *buf, size_t cap) {
	PyObject *result = names ? pyhost_apply((pyhost_values *)v, names, buf, NULL) : pyhost_end_if_fork(pyhost_build((pyhost_values *)v, buf, NULL));
	if (result && pyhost_type(result) == pyhost_api.PyLong_Type) { // it fits where the arguments were
		int overflow;
		pyhost_put_header(buf, 'i', py_PyLong_AsLongLongAndOverflow(result, &overflow));
		if (!overflow) return drop(result), (pyhost_result){NULL, PYHOST_HEADER};
	}
	if (result && pyhost_type(result) == pyhost_api.PyCoro_Type) return (pyhost_result){(pyhost_spill *)result, PYHOST_COROUTINE};
	return pyhost_flatten((pyhost_values *)v, result, NULL, buf, cap);
}

// buf holds the arguments, or without names a value to build, and then the result. It is an entry, like those of entries.c.
__attribute__((flatten)) void pyhost_call(uintptr_t v, const uintptr_t *names, char *buf, size_t cap, char *out) {
	pyhost_enter();
	pyhost_result result = call(v, names, buf, cap);
	memcpy(out, &result, sizeof result);
	if (!pyhost_leave()) return;
	if (result.len == PYHOST_COROUTINE) drop((PyObject *)result.spill);
	else pyhost_free_spill(result.spill);
	pyhost_go_back();
}
