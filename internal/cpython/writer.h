// The buffer that flatten.c fills. Functions return -1 after an exception or a refusal.
#include "glue.h"

// For what is done for every value: as calls, these take a third of the time.
#define INLINE static inline __attribute__((always_inline))

// See internal/codec/sharing.go. A body of MIN_LEFT_OUT bytes is copied by Go,
// straight from its object.
enum { SHARE_FROM = 1 << 20, MIN_SHARED = 1 << 10, MIN_LEFT_OUT = 1 << 15 };

// See internal/codec/shape.go.
enum { SHAPE_COPY, SHAPE_HANDLE };

typedef struct {
	char *buf;
	size_t len, cap;
	size_t skipped; // the bytes in gaps
	pyhost_spill *spill;
	pyhost_values *values;
	const char *shape;
	const char *refusal; // set if the value is past a limit
	PyObject *handles;   // a list of the ids that it has given out
	PyObject *seen;      // a dict of the large parts
	PyObject *recipes;   // of values.py, borrowed
	int depth;
	PyObject **marks; // the containers at depth 1, 2, 4 and so on
} writer;

static int refuse(writer *w, const char *why) {
	w->refusal = why;
	return -1;
}

static int too_large(writer *w) { return refuse(w, "value larger than 1 GiB"); }

static int no_memory(void) { return py_PyErr_NoMemory(), -1; }

static int grow(writer *w, size_t need) {
	if (need + w->skipped > PYHOST_MAX_SIZE) return too_large(w);
	if (!w->spill && !(w->spill = calloc(1, sizeof *w->spill))) return no_memory();
	size_t cap = 2 * need < PYHOST_MAX_SIZE ? 2 * need : PYHOST_MAX_SIZE;
	char *larger = realloc(w->spill->buf, cap);
	if (!larger) return no_memory();
	if (!w->spill->buf && w->len) memcpy(larger, w->buf, w->len);
	w->buf = w->spill->buf = larger, w->cap = cap;
	return 0;
}

INLINE int reserve(writer *w, size_t n) { return w->len + n > w->cap ? grow(w, w->len + n) : 0; }

INLINE int put(writer *w, char tag, uint64_t word) {
	if (reserve(w, PYHOST_HEADER) < 0) return -1;
	pyhost_put_header(w->buf + w->len, tag, word);
	w->len += PYHOST_HEADER;
	return 0;
}

static int append(PyObject **list, PyObject *item) {
	return *list || (*list = py_PyList_New(0)) ? py_PyList_Append(*list, item) : -1;
}

// owner is kept until the gap is filled, unless it is NULL.
static int put_gap(writer *w, const char *body, size_t from, size_t to, PyObject *owner) {
	if (w->len + (w->skipped += to - from) > PYHOST_MAX_SIZE) return too_large(w);
	if (!w->spill && grow(w, w->len) < 0) return -1;
	pyhost_spill *s = w->spill;
	if ((s->gap_count & (s->gap_count - 1)) == 0) {
		pyhost_gap *more = realloc(s->gaps, (2 * s->gap_count + 1) * sizeof *more);
		if (!more) return no_memory();
		s->gaps = more;
	}
	s->gaps[s->gap_count++] = (pyhost_gap){w->len, from, to, body};
	return owner ? append(&s->kept, owner) : 0;
}

// owner is an object that keeps the bytes where they are, or NULL.
INLINE int put_run(writer *w, const char *bytes, size_t n, PyObject *owner) {
	if (n >= MIN_LEFT_OUT && owner) return put_gap(w, bytes, 0, n, owner);
	if (reserve(w, n) < 0) return -1;
	memcpy(w->buf + w->len, bytes, n);
	w->len += n;
	return 0;
}

INLINE int put_body(writer *w, char tag, const char *body, size_t n, PyObject *owner) {
	return put(w, tag, n) < 0 ? -1 : put_run(w, body, n, owner);
}

static Py_ssize_t handle_count(writer *w) { return w->handles ? pyhost_length(w->handles) : 0; }

static int put_handle(writer *w, PyObject *o) {
	if (handle_count(w) == 1 << 20) return refuse(w, "value with more than 1048576 handles");
	uint64_t id = pyhost_new_handle();
	PyObject *noted = py_PyLong_FromLongLong(id);
	int status = !noted || append(&w->handles, noted) < 0 || pyhost_set_handle(w->values, id, o) < 0 ? -1 : put(w, 'h', id);
	py_Py_DecRef(noted);
	return status;
}

// A place in the output that a writer can go back to.
typedef struct {
	size_t len, skipped, gap_count;
	Py_ssize_t handles;
} checkpoint;

static checkpoint here(writer *w) {
	return (checkpoint){w->len, w->skipped, w->spill ? w->spill->gap_count : 0, handle_count(w)};
}

static void go_back(writer *w, checkpoint to) {
	PyObject *raised = py_PyErr_GetRaisedException();
	for (Py_ssize_t i = handle_count(w); i > to.handles && w->values->handles; i--)
		py_PyDict_Pop(w->values->handles, py_PyList_GetItem(w->handles, i - 1), NULL);
	if (w->handles) py_PyList_SetSlice(w->handles, to.handles, handle_count(w), NULL);
	if (w->seen) py_PyDict_Clear(w->seen);
	py_PyErr_SetRaisedException(raised);
	w->len = to.len, w->skipped = to.skipped, w->depth = 0;
	if (w->spill) w->spill->gap_count = to.gap_count;
}

static inline uint32_t shape_word(writer *w, size_t at) {
	uint32_t word;
	memcpy(&word, w->shape + at, sizeof word);
	return word;
}

// Returns the place for the item with a key, or else with an index.
static uint32_t shape_of_item(writer *w, uint32_t node, PyObject *key, Py_ssize_t index) {
	Py_ssize_t size = -1;
	const char *name = key && py_PyType_GetFlags(pyhost_type(key)) & PYHOST_UNICODE_SUBCLASS ? py_PyUnicode_AsUTF8AndSize(key, &size) : NULL;
	if (key && !name) py_PyErr_Clear();
	for (uint32_t i = 0, n = shape_word(w, node + 8), at = node + 12; i < n; i++) {
		uint32_t length = shape_word(w, at + 4);
		if (key ? length == size && memcmp(w->shape + at + 8, name, size) == 0 : i == index) return shape_word(w, at);
		at += 8 + length;
	}
	return shape_word(w, node + 4);
}
