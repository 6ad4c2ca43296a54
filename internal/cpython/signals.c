// What has to run inside a signal handler, or in a fork. signals.go decides.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "glue.h"

struct sigaction pyhost_host_actions[NSIG], pyhost_guest_actions[NSIG];

enum { HOST = 1, GUEST = 2 };

static struct {
	atomic_int to_host, to_main_thread;
	atomic_int passed_on; // whose turn it still is, when the signal reaches the main thread
} routes[NSIG];

static pthread_t main_thread;

void pyhost_note_main_thread(void) { main_thread = pthread_self(); }

static void invoke(struct sigaction *action, int number, siginfo_t *info, void *context) {
	void (*handler)(int, siginfo_t *, void *) = action->sa_sigaction;
	if ((void *)handler != (void *)SIG_DFL && (void *)handler != (void *)SIG_IGN) handler(number, info, context);
}

// It may say no of one that is. On any other thread, Go dies of a signal that it would have ignored.
static int on_thread_of_go(void) {
	stack_t stack;
	return !pyhost_on_python_thread() && sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE);
}

// The signal that this thread is delivering. A guest may call the handler that it has replaced.
#ifdef __APPLE__ // where a thread's first use of a _Thread_local allocates, as no handler may
static pthread_key_t inside_key;
__attribute__((constructor)) static void make_inside_key(void) { pthread_key_create(&inside_key, NULL); }
static int inside(void) { return (intptr_t)pthread_getspecific(inside_key); }
static void set_inside(int number) { pthread_setspecific(inside_key, (void *)(intptr_t)number); }
#else
static _Thread_local int inside_number;
static int inside(void) { return inside_number; }
static void set_inside(int number) { inside_number = number; }
#endif

static void deliver(int to, int number, siginfo_t *info, void *context) {
	if (inside() == number) return;
	int outer = inside(), saved = errno, on_main = pthread_equal(pthread_self(), main_thread);
	int passed_on = on_main ? atomic_exchange(&routes[number].passed_on, 0) : 0;
	set_inside(number), to = passed_on ? passed_on : to;
	int later = on_main ? 0 : to & ((on_thread_of_go() ? 0 : HOST) | (routes[number].to_main_thread ? GUEST : 0));
	if (later) routes[number].passed_on |= later, pthread_kill(main_thread, number); // which also ends a blocking call there
	if (to & ~later & GUEST) invoke(&pyhost_guest_actions[number], number, info, context);
	if (to & ~later & HOST) invoke(&pyhost_host_actions[number], number, info, context);
	set_inside(outer), errno = saved;
}

static void with_guest(int number, siginfo_t *info, void *context) { deliver(routes[number].to_host ? HOST | GUEST : GUEST, number, info, context); }

static void without_guest(int number, siginfo_t *info, void *context) { deliver(HOST, number, info, context); }

int pyhost_dispatcher(uintptr_t handler) {
	return handler == (uintptr_t)with_guest ? PYHOST_WITH_GUEST : handler == (uintptr_t)without_guest ? PYHOST_WITHOUT_GUEST : 0;
}

void pyhost_dispatch_signal(int number, int dispatcher, int to_host, int to_main_thread) {
	routes[number].to_host = to_host, routes[number].to_main_thread = to_main_thread;
	struct sigaction action = {.sa_sigaction = without_guest, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
	if (dispatcher == PYHOST_WITH_GUEST) action.sa_sigaction = with_guest, action.sa_flags ^= SA_RESTART & ~pyhost_guest_actions[number].sa_flags;
	sigfillset(&action.sa_mask); // Go's handler relies on it
	sigaction(number, &action, NULL);
}

int pyhost_is_host_code(uintptr_t handler) {
	Dl_info ours, theirs;
	return dladdr(deliver, &ours) && dladdr((void *)handler, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

// Go's handlers would have no Go to hand a signal to, and SIGTERM would not end the fork.
void pyhost_give_signals_to_fork(void) {
	for (int number = 1; number < NSIG; number++) {
		struct sigaction present;
		if (sigaction(number, NULL, &present) < 0 || present.sa_handler == SIG_IGN) continue;
		if (!pyhost_dispatcher(pyhost_handler(present)) && present.sa_handler != pyhost_host_actions[number].sa_handler) continue;
		sigaction(number, &pyhost_guest_actions[number], NULL);
		if (number == SIGPIPE && !pyhost_guest_actions[number].sa_flags) signal(number, SIG_IGN);
	}
}

static struct sigaction go_sigpipe;

static void on_sigpipe(int number, siginfo_t *info, void *context) {
	if (!pyhost_on_python_thread()) invoke(&go_sigpipe, number, info, context);
}

// Python code expects BrokenPipeError, but Go lets SIGPIPE kill the process on a
// thread that it did not start. The host's own threads keep Go's behaviour.
void pyhost_ignore_sigpipe(void) {
	struct sigaction action;
	sigaction(SIGPIPE, NULL, &action);
	if (!(action.sa_flags & SA_SIGINFO) || action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL || action.sa_sigaction == on_sigpipe) return;
	go_sigpipe = action;
	action.sa_sigaction = on_sigpipe;
	sigaction(SIGPIPE, &action, NULL);
}

void pyhost_unblock_signal(int number) {
	sigset_t one;
	sigemptyset(&one), sigaddset(&one, number);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

void pyhost_keep_signal_stack(int restore) {
	static _Thread_local stack_t kept;
	sigaltstack(restore ? &kept : NULL, restore ? NULL : &kept);
}
