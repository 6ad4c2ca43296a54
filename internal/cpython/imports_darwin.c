#include <dlfcn.h>
#include <mach-o/loader.h>
#include <mach-o/nlist.h>
#include <mach/mach.h>

#include "glue.h"

#define EACH_COMMAND(c, image) \
	for (const struct load_command *c = (void *)(image + 1); (char *)c < (char *)(image + 1) + image->sizeofcmds; c = (void *)((char *)c + c->cmdsize))

// A Mach-O library calls its imports through sections of pointers. The indirect table gives each pointer's symbol.
typedef struct {
	uintptr_t slide;
	const struct nlist_64 *symbols;
	const char *names;
	const uint32_t *indirect;
} tables;

static int find_tables(const struct mach_header_64 *image, tables *t) {
	const struct segment_command_64 *linkedit = NULL;
	const struct symtab_command *symtab = NULL;
	const struct dysymtab_command *dysymtab = NULL;
	EACH_COMMAND(c, image) {
		const struct segment_command_64 *segment = (void *)c;
		if (c->cmd == LC_SYMTAB) symtab = (void *)c;
		if (c->cmd == LC_DYSYMTAB) dysymtab = (void *)c;
		if (c->cmd == LC_SEGMENT_64 && strcmp(segment->segname, SEG_LINKEDIT) == 0) linkedit = segment;
		if (c->cmd == LC_SEGMENT_64 && strcmp(segment->segname, SEG_TEXT) == 0) t->slide = (uintptr_t)image - segment->vmaddr;
	}
	if (!linkedit || !symtab || !dysymtab) return 0;
	char *file = (char *)(t->slide + linkedit->vmaddr - linkedit->fileoff); // the offsets count from the start of the file
	t->symbols = (void *)(file + symtab->symoff), t->names = file + symtab->stroff, t->indirect = (void *)(file + dysymtab->indirectsymoff);
	return 1;
}

static int redirect_in(const struct section_64 *section, const tables *t, const char *function, void *to) {
	int found = 0, type = section->flags & SECTION_TYPE;
	if (type != S_LAZY_SYMBOL_POINTERS && type != S_NON_LAZY_SYMBOL_POINTERS) return 0;
	void **slots = (void **)(t->slide + section->addr);
	for (size_t i = 0; i < section->size / sizeof *slots; i++) {
		uint32_t symbol = t->indirect[section->reserved1 + i];
		if (symbol & (INDIRECT_SYMBOL_LOCAL | INDIRECT_SYMBOL_ABS)) continue;
		const char *name = t->names + t->symbols[symbol].n_un.n_strx;
		if (*name != '_' || strcmp(name + 1, function) != 0) continue;
		// dyld has made __DATA_CONST read-only, but a private copy of a page may be written.
		if (vm_protect(mach_task_self(), (vm_address_t)&slots[i], sizeof *slots, 0, VM_PROT_READ | VM_PROT_WRITE | VM_PROT_COPY) != KERN_SUCCESS) continue;
		slots[i] = to, found = 1;
	}
	return found;
}

void *pyhost_redirect(void *address, const char *function, void *to) {
	Dl_info info;
	tables t = {0};
	if (!dladdr(address, &info) || !find_tables(info.dli_fbase, &t)) return NULL;
	const struct mach_header_64 *image = info.dli_fbase;
	void *handle = dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD), *original = handle ? dlsym(handle, function) : NULL;
	int found = 0;
	EACH_COMMAND(c, image) {
		if (!original || c->cmd != LC_SEGMENT_64) continue;
		const struct segment_command_64 *segment = (void *)c;
		for (uint32_t i = 0; i < segment->nsects; i++) found |= redirect_in((struct section_64 *)(segment + 1) + i, &t, function, to);
	}
	return found ? original : NULL;
}
