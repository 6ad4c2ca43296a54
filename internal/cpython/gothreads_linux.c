// Go takes no call from a thread that it did not start until every package is
// initialized, and a program that is its own child never leaves init. So there
// libpython's threads are started by Go: its imports of these three lead here.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "_cgo_export.h"

static int create(pthread_t *id, const pthread_attr_t *attr, void *(*body)(void *), void *arg) {
	if (pyhost_cannot_call_go()) return pthread_create(id, attr, body, arg);
	*id = pyhostStartThread((uintptr_t)body, (uintptr_t)arg);
	return 0;
}

static int join(pthread_t id, void **result) { return !pyhost_cannot_call_go() && pyhostFreeThread(id, 1) ? 0 : pthread_join(id, result); }
static int detach(pthread_t id) { return !pyhost_cannot_call_go() && pyhostFreeThread(id, 0) ? 0 : pthread_detach(id); }

void pyhost_run_thread(uintptr_t body, uintptr_t arg) {
	pyhost_os_thread();
	((void *(*)(void *))body)((void *)arg);
}

int pyhost_take_over_threads(void) {
	Dl_info info;
	struct link_map *lib;
	if (!dladdr1(pyhost_api.Py_FinalizeEx, &info, (void **)&lib, RTLD_DL_LINKMAP)) return 0;
	ElfW(Xword) entry[DT_NUM] = {0};
	for (ElfW(Dyn) *d = lib->l_ld; d->d_tag != DT_NULL; d++)
		if (d->d_tag < DT_NUM) entry[d->d_tag] = d->d_un.d_val;
	const ElfW(Xword) tables[][2] = {{entry[DT_RELA], entry[DT_RELASZ]}, {entry[DT_JMPREL], entry[DT_PLTRELSZ]}};
	int found = 0;
	for (int t = 0; t < 2; t++) {
		for (ElfW(Rela) *r = (void *)tables[t][0], *end = (void *)(tables[t][0] + tables[t][1]); r < end; r++) {
			const char *name = (char *)entry[DT_STRTAB] + ((ElfW(Sym) *)entry[DT_SYMTAB])[ELF64_R_SYM(r->r_info)].st_name;
			void *ours = !strcmp(name, "pthread_create") ? (void *)create : !strcmp(name, "pthread_join") ? (void *)join : !strcmp(name, "pthread_detach") ? (void *)detach : NULL;
			uintptr_t slot = lib->l_addr + r->r_offset;
			if (ours && mprotect((void *)(slot & -getpagesize()), 1, PROT_READ | PROT_WRITE) == 0) *(void **)slot = ours, found++;
		}
	}
	pyhost_in_init = 1;
	return found >= 3;
}
