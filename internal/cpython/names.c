// The table of interned names: open addressing on the hash that Go has sent. A
// name stays until the interpreter ends, so the table is bounded instead.
#include "glue.h"

// Returns the name's slot, or the empty one for it. There must be a table.
static pyhost_name_slot *find(pyhost_values *v, uint64_t word, const char *text) {
	for (size_t i = word >> 32;; i++) {
		pyhost_name_slot *slot = &v->names[i & (v->name_slots - 1)];
		if (!slot->object || (slot->word == word && memcmp(slot->text, text, (uint32_t)word) == 0)) return slot;
	}
}

static int make_room(pyhost_values *v) {
	size_t count = v->name_slots;
	if (2 * (v->name_count[0] + v->name_count[1] + 1) <= count) return 1;
	pyhost_name_slot *old = v->names, *larger = calloc(count ? 2 * count : 64, sizeof *old);
	if (!larger) return 0;
	v->names = larger, v->name_slots = count ? 2 * count : 64;
	for (size_t i = 0; i < count; i++)
		if (old[i].object) *find(v, old[i].word, old[i].text) = old[i];
	free(old);
	return 1;
}

static PyObject *intern(pyhost_values *v, uint64_t word, const char *text, int dynamic) {
	PyObject *name = v && v->names ? find(v, word, text)->object : NULL;
	if (name) return py_Py_NewRef(name);
	if (!(name = py_PyUnicode_FromStringAndSize(text, (uint32_t)word))) return NULL;
	size_t most = dynamic ? PYHOST_MAX_DYNAMIC_NAMES : PYHOST_MAX_NAMES;
	if (!v || (uint32_t)word > PYHOST_MAX_NAME_LENGTH || v->name_count[dynamic] == most || !make_room(v)) return name;
	py_PyUnicode_InternInPlace(&name);
	const char *lasting = py_PyUnicode_AsUTF8AndSize(name, NULL);
	if (!lasting) return py_Py_DecRef(name), NULL;
	*find(v, word, text) = (pyhost_name_slot){word, lasting, py_Py_NewRef(name)};
	v->name_count[dynamic]++;
	return name;
}

// Returns a new reference.
PyObject *pyhost_name(pyhost_values *v, uint64_t word, const char *text, int dynamic) {
	if (!pyhost_abi.free_threaded || !v) return intern(v, word, text, dynamic);
	py_PyMutex_Lock((PyMutex *)&v->names_lock);
	PyObject *name = intern(v, word, text, dynamic);
	py_PyMutex_Unlock((PyMutex *)&v->names_lock);
	return name;
}

void pyhost_free_names(pyhost_values *v) {
	for (size_t i = 0; i < v->name_slots; i++) py_Py_DecRef(v->names[i].object);
	free(v->names);
}
