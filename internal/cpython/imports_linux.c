#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "glue.h"

void *pyhost_redirect(void *address, const char *function, void *to) {
	Dl_info info;
	struct link_map *lib;
	if (!dladdr1(address, &info, (void **)&lib, RTLD_DL_LINKMAP)) return NULL;
	ElfW(Xword) entry[DT_NUM] = {0};
	for (ElfW(Dyn) *d = lib->l_ld; d->d_tag != DT_NULL; d++)
		if (d->d_tag < DT_NUM) entry[d->d_tag] = d->d_un.d_val;
	const ElfW(Xword) tables[][2] = {{entry[DT_RELA], entry[DT_RELASZ]}, {entry[DT_JMPREL], entry[DT_PLTRELSZ]}};
	void *handle = dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD), *original = NULL;
	for (int t = 0; t < 2; t++) {
		for (ElfW(Rela) *r = (void *)tables[t][0], *end = (void *)(tables[t][0] + tables[t][1]); r < end; r++) {
			const char *name = (char *)entry[DT_STRTAB] + ((ElfW(Sym) *)entry[DT_SYMTAB])[ELF64_R_SYM(r->r_info)].st_name;
			uintptr_t slot = lib->l_addr + r->r_offset;
			if (strcmp(name, function) != 0 || mprotect((void *)(slot & -getpagesize()), 1, PROT_READ | PROT_WRITE) < 0) continue;
			original = dlsym(handle, function);
			*(void **)slot = to;
		}
	}
	return original;
}
