// Takes blocks of many sizes from the counting allocator, and prints what is left on the account.
#include <stdio.h>

#include "../accounts.c"

struct pyhost_api pyhost_api;

int main(void) {
	void *(*volatile take)(void *, size_t) = new_block, *(*volatile zeros)(void *, size_t, size_t) = new_zeros;
	void *(*volatile resize)(void *, void *, size_t) = resize_block;
	pyhost_account *a = pyhost_open_account(NULL);
	for (size_t size = 500; size < 600; size++) {
		free_block(NULL, resize(NULL, take(NULL, size), 2 * size));
		free_block(NULL, zeros(NULL, size, 1));
	}
	printf("%lld", (long long)pyhost_balance(a));
}
