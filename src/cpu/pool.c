#include "cpu/pool.h"

#include "core/arithmetic.h"
#include "cpu/cache_line.h"
#include "cpu/clock.h"
#include "cpu/machine.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

/* Waking a sleeper costs some 50 us, and the layers of a model follow each other within about that.
 * Spinning for longer would take cores from the host's own threads. */
static const double SPIN_SECONDS = 100e-6, LONGEST_SPIN_SECONDS = 2e-3;
/* After this much of it a spinner yields, as another library's pool may be waiting for the core. */
static const double SELFISH_SECONDS = 5e-6;

enum { WORKER_STACK = 1024 * 1024 };

typedef struct job {
    void (*work)(void *argument, int32_t seat);
    void *argument;
    int16_t seat_of[MAX_THREADS]; /* by worker: the same from call to call keeps caches warm */
    atomic_int unfinished;        /* offers that are neither done nor withdrawn */
} job;

/* A mailbox holds NULL while its worker is idle, an offered job, or one of these. */
static job working, stopping;

typedef struct worker {
    _Alignas(2 * CACHE_LINE) _Atomic(job *) mailbox;
    atomic_bool asleep;
    atomic_int callers_cpu; /* where the latest offer came from */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
} worker;

static worker workers[MAX_THREADS - 1];
static atomic_int worker_count;
static atomic_int busy_threads; /* callers and their offers: the shared budget */

/* Guards starting workers, and callers that sleep until their job ends. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_ended = PTHREAD_COND_INITIALIZER;
static atomic_int sleeping_callers;
static bool closed;

typedef struct spinner {
    double start, deadline; /* both 0 at first */
} spinner;

/* Pauses for a moment; false once it is time to sleep instead. A thread that finishes early
 * outlasts the others, or every call of a series would have to wake it. */
static bool keep_spinning(spinner *self) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    const double now = seconds_now();
    if (self->start == 0)
        *self = (spinner){now, now + SPIN_SECONDS};
    if (now - self->start > SELFISH_SECONDS) {
        if (now - self->start < LONGEST_SPIN_SECONDS && busy_threads)
            self->deadline = now + SPIN_SECONDS;
        sched_yield();
    }
    return now < self->deadline;
}

static void wake(pthread_mutex_t *lock, pthread_cond_t *sleepers) {
    pthread_mutex_lock(lock); /* so that a sleeper is either waiting or yet to look */
    pthread_mutex_unlock(lock);
    pthread_cond_broadcast(sleepers);
}

static job *await_mail(worker *self) {
    job *mail;
    spinner waiting = {0};
    while (!(mail = self->mailbox) && keep_spinning(&waiting))
        continue;
    if (mail)
        return mail;
    pthread_mutex_lock(&self->lock);
    self->asleep = true;
    if (!self->mailbox)
        pthread_cond_wait(&self->wake, &self->lock);
    self->asleep = false;
    pthread_mutex_unlock(&self->lock);
    return self->mailbox;
}

/* While another pool's threads spin no core looks idle, so Linux wakes a worker on its caller's and
 * leaves the two to take turns. Barring that core for a moment moves the worker. */
static void leave_cpu(int cpu) {
    cpu_set_t allowed, others;
    if (cpu < 0 || sched_getcpu() != cpu || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(cpu, &others);
    if (CPU_COUNT(&others) && sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static void *serve(void *argument) {
    worker *self = argument;
    for (job *mail; (mail = await_mail(self)) != &stopping;) {
        leave_cpu(self->callers_cpu);
        if (!mail || !atomic_compare_exchange_strong(&self->mailbox, &mail, &working))
            continue; /* withdrawn, but more work is likely: spin again */
        mail->work(mail->argument, mail->seat_of[self - workers]);
        self->mailbox = NULL;
        if (--mail->unfinished == 0 && sleeping_callers) /* the job may be gone from here on */
            wake(&pool_lock, &job_ended);
    }
    return NULL;
}

static bool post(worker *to, job *mail) {
    job *idle = NULL;
    if (to->mailbox)
        return false;
    const int cpu = sched_getcpu();
    if (to->callers_cpu != cpu)
        to->callers_cpu = cpu;
    if (!atomic_compare_exchange_strong(&to->mailbox, &idle, mail))
        return false;
    if (to->asleep)
        wake(&to->lock, &to->wake);
    return true;
}

/* A forked child has none of the workers, and may have a lock that one of them held. */
static void forget_workers(void) {
    worker_count = 0;
    busy_threads = 0;
    sleeping_callers = 0;
    pthread_mutex_init(&pool_lock, NULL);
    pthread_cond_init(&job_ended, NULL);
}

static void watch_for_forks(void) {
    closed = pthread_atfork(NULL, NULL, forget_workers) != 0;
}

/* A fault whose signal is blocked would end the process without calling the host's handler. */
static sigset_t signals_but_faults(void) {
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t signals;
    sigfillset(&signals);
    for (int32_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&signals, faults[i]);
    return signals;
}

/* Workers leave signals to the host, and do not inherit the pinning of whoever starts them. */
static bool start_worker(worker *fresh) {
    fresh->mailbox = NULL;
    fresh->asleep = false;
    fresh->callers_cpu = -1;
    pthread_mutex_init(&fresh->lock, NULL);
    pthread_cond_init(&fresh->wake, NULL);
    pthread_attr_t attributes;
    sigset_t previous;
    cpu_set_t cpus;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK);
    const sigset_t blocked = signals_but_faults();
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const bool started = pthread_create(&fresh->thread, &attributes, serve, fresh) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (started && sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0)
        pthread_setaffinity_np(fresh->thread, sizeof cpus, &cpus);
    return started;
}

static void start_workers(int32_t wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&pool_lock);
    while (!closed && worker_count < wanted && start_worker(&workers[worker_count]))
        worker_count++;
    pthread_mutex_unlock(&pool_lock);
}

/* No worker may outlive its code at dlclose. At exit, one may be busy for another thread. */
__attribute__((destructor)) static void stop_workers(void) {
    pthread_mutex_lock(&pool_lock);
    closed = true;
    pthread_mutex_unlock(&pool_lock);
    for (int32_t i = 0; i < worker_count; i++)
        if (post(&workers[i], &stopping))
            pthread_join(workers[i].thread, NULL);
}

/* Takes the caller and up to seats - 1 helpers from the budget; returns the helpers. */
static int32_t reserve_helpers(int32_t seats) {
    const int32_t budget = seats > this_machine.threads ? seats : this_machine.threads;
    int32_t busy = busy_threads, helpers;
    do {
        const int32_t spare = budget - busy - 1;
        helpers = spare < 0 ? 0 : spare < seats - 1 ? spare : seats - 1;
    } while (!atomic_compare_exchange_weak(&busy_threads, &busy, busy + 1 + helpers));
    if (helpers && worker_count < busy + helpers)
        start_workers(busy + helpers);
    return helpers;
}

static void await_job(job *own) {
    spinner waiting = {0};
    while (own->unfinished && keep_spinning(&waiting))
        continue;
    if (!own->unfinished)
        return;
    int cancellation; /* workers are using this thread's stack */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&pool_lock);
    sleeping_callers++;
    while (own->unfinished)
        pthread_cond_wait(&job_ended, &pool_lock);
    sleeping_callers--;
    pthread_mutex_unlock(&pool_lock);
    pthread_setcancelstate(cancellation, NULL);
}

void pool_run(int32_t seats, void (*work)(void *argument, int32_t seat), void *argument) {
    const int32_t helpers = reserve_helpers(seats);
    job own; /* an initialiser would clear all the seats */
    own.work = work;
    own.argument = argument;
    atomic_init(&own.unfinished, helpers);
    int32_t asked = 0, offers = 0;
    for (; offers < helpers && asked < worker_count; asked++) {
        own.seat_of[asked] = (int16_t)(1 + offers);
        offers += post(&workers[asked], &own);
    }

    work(argument, 0);

    int32_t untaken = helpers - offers;
    for (int32_t i = 0; i < asked; i++) {
        job *offered = &own;
        untaken += workers[i].mailbox == offered &&
                   atomic_compare_exchange_strong(&workers[i].mailbox, &offered, NULL);
    }
    own.unfinished -= untaken;
    await_job(&own);
    busy_threads -= 1 + helpers;
}

bool pool_is_in_demand(void) {
    static _Thread_local double last_asked;
    const double now = seconds_now(), gap = now - last_asked;
    last_asked = now;
    return gap < SPIN_SECONDS;
}
